/* The options --pid, --duration, --flush-interval and --max-size. */
#include <inttypes.h>
#include <limits.h>

#include "browse/values.h"
#include "launch/settings.h"
#include "record/record.h"

enum { LONGEST_SECONDS = 1000000000, LONGEST_FLUSH_SECONDS = 86400, SMALLEST_TRACE = 1 << 16 };

uint64_t sw_clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

struct sw_error *sw_pids_add(const char *list, sw_pid_list *pids)
{
    static const char between[] = ", \n"; /* as pidof and pgrep print them */
    size_t before = pids->count;
    for (const char *at = list + strspn(list, between); *at; at += strspn(at, between)) {
        size_t length = strspn(at, "0123456789");
        unsigned long pid = strtoul(at, NULL, 10);
        if (length != strcspn(at, between) || !pid || pid > INT_MAX)
            return sw_error_new("--pid needs process ids, not '%.*s'", (int)strcspn(at, between), at);
        *SW_PUSH(*pids) = (pid_t)pid;
        at += length;
    }
    return pids->count > before ? NULL : sw_error_new("--pid needs a process id, and got none");
}

static struct sw_error *parse_seconds(const char *option, const char *text, double least, int most, uint64_t *out_ns)
{
    int64_t ns = 0;
    sw_error_free(sw_parse_time(text, 0, &ns));
    if ((double)ns / 1e9 < least || (double)ns / 1e9 > most)
        return sw_error_new("%s needs a number of seconds from %g to %d, not '%s'", option, least, most, text);
    *out_ns = (uint64_t)ns;
    return NULL;
}

struct sw_error *sw_duration_parse(const char *text, uint64_t *duration_ns)
{
    return parse_seconds("--duration", text, 0.001, LONGEST_SECONDS, duration_ns);
}

struct sw_error *sw_flush_interval_parse(const char *text, uint64_t *interval_ns)
{
    return parse_seconds("--flush-interval", text, 0.1, LONGEST_FLUSH_SECONDS, interval_ns);
}

struct sw_error *sw_max_size_parse(const char *text, uint64_t *bytes)
{
    int64_t size = 0;
    sw_error_free(sw_parse_size(text, &size));
    if (size < SMALLEST_TRACE)
        return sw_error_new("--max-size needs a size of at least 64K, such as 500M or 20G, not '%s'", text);
    *bytes = (uint64_t)size;
    return NULL;
}

static void export_number(const char *name, uint64_t number)
{
    SW_AUTOFREE char *text = sw_format("%" PRIu64, number);
    sw_environment_set(name, number ? text : NULL);
}

void sw_limits_export(uint64_t duration_ns, uint64_t max_size, uint64_t flush_interval_ns)
{
    /* Other hosts share only the wall clock. */
    export_number(SW_ENV_UNTIL, duration_ns ? sw_clock_read_ns(CLOCK_REALTIME) + duration_ns : 0);
    export_number(SW_ENV_MAX_SIZE, max_size);
    export_number(SW_ENV_FLUSH_INTERVAL, flush_interval_ns);
}

/* Each process reads its own use. What a host's or a cgroup's processes have in common is read by one of them: the one
 * that holds a lock on a certain byte of /dev/full, which no program locks. That needs no shared file system and no
 * socket, for which a sandbox may end the program; and the kernel frees the lock when its holder ends, however it does.
 */
#include "resources/periodic.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/core.h"
#include "host/facts.h"
#include "launch/container.h"
#include "launch/launch.h"
#include "resources/cgroup.h"
#include "resources/machine.h"

enum { SHORTEST_READING_NS = 250000000, MOST_REBINDINGS = 16 };

struct office {
    struct sw_kept file;
    uint64_t name;
    bool is_held;
};

static const char *own_prefix;
static pid_t started_pid;
static bool is_described, is_leaving;
static struct utsname system_names;
static struct sw_buffer payload;

static struct sw_reading process_totals;
static struct sw_kept memory_file, queue_file;
static struct sw_quota quota;
static struct sw_cpus binding;
static unsigned rebindings;

static struct office host_office, cgroup_office;
static struct sw_machine machine = {.keeps_files = true};
static struct sw_cgroup cgroup;
static struct sw_reading cgroup_totals;

static struct sw_reading read_cpu_time(void)
{
    struct sw_reading reading = {SW_SUBJECT_PROCESS, .to_ns = swc_clock_ns(CLOCK_MONOTONIC)};
    sw_reading_set(&reading, SW_USE_CPU_NS, swc_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    return reading;
}

void swc_usage_start(const char *prefix)
{
    own_prefix = prefix;
    started_pid = getpid();
    process_totals = read_cpu_time();
}

static void put_fact(void *unused, const char *key, const char *value)
{
    (void)unused;
    swc_output_define((struct sw_def){SW_DEF_FACT, .fact = {key, value}});
}

/* A subject's id is its kind. */
static void define(struct sw_subject subject)
{
    subject.id = subject.kind;
    subject.host = system_names.nodename;
    sw_usage_define(&payload, &subject);
}

static void describe(void)
{
    static struct sw_container container;
    if (started_pid != getpid()) /* a forked child took the recording over */
        process_totals.known = 0;
    uname(&system_names);
    sw_container_of(0, &container);
    sw_container_facts(&container, put_fact, NULL);
    sw_host_facts(0, false, put_fact, NULL);
    sw_cpus_allowed(0, &binding);
    quota.cgroup.keeps_files = sw_quota_of(0, &quota);
    define((struct sw_subject){.kind = SW_SUBJECT_PROCESS,
                               .name = program_invocation_short_name,
                               .cgroup = container.cgroup,
                               .pid = (uint64_t)getpid(),
                               .cpu_limit_milli = quota.milli});
    cgroup.keeps_files = sw_cgroup_find_own(container.cgroup, &cgroup);

    host_office.name = sw_launch_hash(0, own_prefix, sw_launch_stem(own_prefix));
    host_office.name = sw_launch_hash(host_office.name, system_names.nodename, strlen(system_names.nodename));
    cgroup_office.name = sw_launch_hash(host_office.name, cgroup.path, strlen(cgroup.path) + 1);
}

/* Whether this process has just got it. Where there are no such locks, every process does. */
static bool run_for(struct office *office)
{
    bool was_held = office->is_held, is_open = sw_kept_is_open(&office->file);
    if (is_leaving) /* or each rank of a job would take over as the one before it ends */
        return false;
    if (was_held && (is_open || !office->file.descriptor))
        return false;
    struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)(office->name >> 2), .l_len = 1};
    if (!is_open)
        is_open = sw_kept_adopt(&office->file, (int)syscall(SYS_openat, AT_FDCWD, "/dev/full", O_WRONLY | O_CLOEXEC));
    office->is_held =
        !is_open || syscall(SYS_fcntl, office->file.descriptor, F_OFD_SETLK, &byte) == 0 || errno != EAGAIN;
    return office->is_held && !was_held;
}

/* The second of a file's numbers. */
static void read_second(struct sw_kept *file, const char *path, struct sw_reading *reading, enum sw_quantity quantity,
                        uint64_t unit)
{
    char text[128];
    if (sw_sys_text(file, text, sizeof text, "%s", path) && strchr(text, ' '))
        sw_reading_set(reading, quantity, strtoull(strchr(text, ' '), NULL, 10) * unit);
}

static bool read_process(struct sw_reading *reading)
{
    read_second(&memory_file, "/proc/self/statm", reading, SW_USE_MEMORY_BYTES, getauxval(AT_PAGESZ));
    read_second(&queue_file, "/proc/self/schedstat", reading, SW_USE_QUEUED_NS, 1);
    if (quota.milli)
        sw_cgroup_read_throttling(&quota.cgroup, reading);
    struct sw_cpus now;
    if (rebindings < MOST_REBINDINGS && sw_cpus_allowed(0, &now) && memcmp(&now, &binding, sizeof now) != 0) {
        binding = now;
        rebindings++;
        sw_binding_facts(&now, put_fact, NULL);
    }
    return sw_reading_since(reading, &process_totals);
}

static bool read_host(struct sw_reading *reading)
{
    if (run_for(&host_office)) {
        struct sw_subject subject = {.kind = SW_SUBJECT_HOST};
        sw_machine_describe(&machine, &subject);
        machine.totals.known = 0;
        define(subject);
        sw_label_facts(put_fact, NULL);
    }
    return host_office.is_held && sw_machine_read(&machine, reading);
}

static bool read_cgroup(struct sw_reading *reading)
{
    if (cgroup.hierarchies && run_for(&cgroup_office)) {
        struct sw_subject subject = {.kind = SW_SUBJECT_CGROUP, .cgroup = cgroup.path};
        sw_cgroup_describe(&cgroup, &subject);
        cgroup_totals.known = 0;
        define(subject);
    }
    if (cgroup_office.is_held)
        sw_cgroup_read(&cgroup, reading);
    return sw_reading_since(reading, &cgroup_totals);
}

static int take_readings(struct sw_writer *writer, bool is_last)
{
    static bool (*const readers[])(struct sw_reading *) = {
        [SW_SUBJECT_HOST] = read_host, [SW_SUBJECT_CGROUP] = read_cgroup, [SW_SUBJECT_PROCESS] = read_process};
    uint64_t from_ns = process_totals.to_ns;
    struct sw_reading own = read_cpu_time(), readings[SW_SUBJECT_KIND_END];
    if (is_described && !is_last && own.to_ns - from_ns < SHORTEST_READING_NS)
        return 0;
    payload.size = 0;
    is_leaving = is_last && is_described;
    if (!is_described)
        describe();
    is_described = true;
    size_t count = 0;
    for (unsigned kind = SW_SUBJECT_HOST; kind < SW_SUBJECT_KIND_END; kind++) {
        readings[count] = kind == SW_SUBJECT_PROCESS ? own : (struct sw_reading){kind, .to_ns = own.to_ns};
        count += readers[kind](&readings[count]);
    }
    sw_usage_put(&payload, readings, count);
    return payload.failed ? ENOMEM : sw_writer_usage(writer, &payload, from_ns, own.to_ns);
}

struct errand {
    struct sw_writer *writer;
    bool is_last;
    int error;
};

static void run_errand(void *data)
{
    struct errand *errand = data;
    errand->error = take_readings(errand->writer, errand->is_last);
}

/* The buffers for the kernel's files are more than a small thread or a coroutine has room for. */
int swc_usage_flush(struct sw_writer *writer, bool is_last)
{
    struct errand errand = {writer, is_last};
    swc_signal_stack_run(run_errand, &errand);
    return errand.error;
}

void swc_usage_drop(void)
{
    struct sw_kept *const files[] = {&memory_file, &queue_file, &host_office.file, &cgroup_office.file};
    for (size_t i = 0; i < SW_COUNT(files); i++)
        sw_kept_close(files[i]);
    sw_cgroup_close(&quota.cgroup);
    sw_cgroup_close(&cgroup);
    sw_machine_close(&machine);
}

/* stallwatch capacity */
#include "capacity/capacity.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "browse/values.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/options.h"
#include "monitor/pulse.h"

#define SECOND_NS INT64_C(1000000000)
/* The files of a trace that grows are not equally far. */
#define STRAGGLER_NS (2 * SECOND_NS)

enum { SHORTEST_PERIOD = 60, DEFAULT_PERIOD = 86400, LONGEST_PERIOD = 2592000 };

static const char help[] =
    "Usage: stallwatch capacity TRACE... [OPTION]...\n"
    "Prints the CPU and memory use of each pod or process in the last period of a trace, with suggested requests,\n"
    "and the node's oversubscription = (allocated - evaluated use) x ratio. Several traces count as one.\n\n"
    "      --period TIME          whole seconds from 60 to 2592000, or as in 10min; by default 86400\n"
    "      --method podProfile|nodeResource\n"
    "                             the first (the default) evaluates a pod's use from its mean, peak and standard\n"
    "                             deviation, or takes its request if it was seen for less than the period;\n"
    "                             the second takes its current use\n"
    "      --ratio RATIO          the part of what is unused that may be lent, as in 0.6 (the default) or 60%\n"
    "      --pods FILE            take names and requests from this output of 'kubectl get pods -o json' (-: the\n"
    "                             standard input), and not from the cgroups\n"
    "      --by pod|cgroup|process\n"
    "                             what to list; by default pods, if there are any\n"
    "      --host NAME            only this host of the trace\n"
    "      --format text|json|markdown|patch\n"
    "                             by default text; the last is for 'kubectl patch node NODE -p'\n"
    "      --follow               print each period from the trace's start, and wait for more until the recording "
    "ends\n"
    "  -h, --help\n";

struct request {
    struct sw_capacity_opts opts;
    enum sw_format format;
    int64_t period;
    const char *pods, *host;
    bool is_patch, follow, help;
    char **traces;
};

struct source {
    const char *path;
    struct sw_input input; /* of a trace in another format */
    struct sw_usage_reader *reader;
};

struct session {
    struct request request;
    SW_VEC(struct source) sources;
    struct sw_profiles profiles;
    size_t printed;
    struct sw_pulse pulse;
    struct sw_map writers; /* by pid: the traced processes of this host */
    bool is_abandoned;
};

static struct sw_error *take_period(int64_t *seconds)
{
    int64_t ns = 0;
    SW_TRY(sw_option_blame("--period", sw_parse_time(optarg, 0, &ns)));
    *seconds = ns / SECOND_NS;
    if (ns % SECOND_NS || *seconds < SHORTEST_PERIOD || *seconds > LONGEST_PERIOD)
        return sw_error_new("--period needs whole seconds from %d to %d, not '%s'", SHORTEST_PERIOD, LONGEST_PERIOD,
                            optarg);
    return NULL;
}

static struct sw_error *take_ratio(double *ratio)
{
    char *end;
    double number = strtod(optarg, &end);
    *ratio = *end == '%' ? number / 100 : number;
    if (end == optarg || end[*end == '%'] || !(*ratio >= 0 && *ratio <= 1))
        return sw_error_new("--ratio needs a number from 0 to 1, or a percentage such as 60%%, not '%s'", optarg);
    return NULL;
}

static struct sw_error *take_option(int option, char **argv, struct request *request)
{
    unsigned choice;
    switch (option) {
    case 'p':
        return take_period(&request->period);
    case 'r':
        return take_ratio(&request->opts.ratio);
    case 'm':
        return sw_option_choice(argv[0], "--method", "podProfile|nodeResource", &request->opts.method);
    case 'b':
        SW_TRY(sw_option_choice(argv[0], "--by", "pod|cgroup|process", &choice));
        request->opts.listing = choice + 1; /* 0 leaves it to the trace */
        return NULL;
    case 'f':
        SW_TRY(sw_option_choice(argv[0], "--format", SW_REPORT_FORMATS "|patch", &choice));
        request->is_patch = choice > SW_FORMAT_MARKDOWN;
        request->format = request->is_patch ? SW_FORMAT_TEXT : choice;
        return NULL;
    default:
        request->pods = option == 'P' ? optarg : request->pods;
        request->host = option == 'H' ? optarg : request->host;
        request->follow |= option == 'F';
        request->help |= option == 'h';
        return option == '?' || option == ':' ? sw_cli_bad_option(option, argv) : NULL;
    }
}

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"period", required_argument, NULL, 'p'}, {"method", required_argument, NULL, 'm'},
        {"ratio", required_argument, NULL, 'r'},  {"pods", required_argument, NULL, 'P'},
        {"by", required_argument, NULL, 'b'},     {"host", required_argument, NULL, 'H'},
        {"format", required_argument, NULL, 'f'}, {"follow", no_argument, NULL, 'F'},
        {"help", no_argument, NULL, 'h'},         {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        SW_TRY(take_option(option, argv, request));
    request->traces = argv + optind;
    return optind < argc || request->help ? NULL : sw_cli_usage(argv[0], "capacity needs a trace");
}

static struct sw_error *open_sources(struct session *session)
{
    for (char **path = session->request.traces; *path; path++) {
        struct stat status;
        struct source *source = SW_PUSH(session->sources);
        *source = (struct source){*path};
        if (stat(*path, &status) == 0 && (S_ISDIR(status.st_mode) || sw_has_suffix(*path, SW_USAGE_SUFFIX)))
            continue;
        SW_TRY(sw_input_open(*path, &source->input));
        source->path = source->input.scratch ?: *path;
    }
    return NULL;
}

static void rewind_sources(struct session *session)
{
    SW_EACH (source, session->sources) {
        sw_usage_reader_free(source->reader);
        source->reader = sw_usage_reader_new(source->path);
    }
}

static void note_writer(struct session *session, const struct sw_usage_item *item)
{
    const struct sw_subject *subject = item->subject;
    struct utsname system;
    if (!*item->note && subject->pid && subject->pid <= INT32_MAX && !sw_has_suffix(item->file, SW_USAGE_SUFFIX) &&
        uname(&system) == 0 && strcmp(system.nodename, subject->host) == 0)
        sw_map_put(&session->writers, subject->pid, 0)->value = subject->pid;
}

static void outline(void *session, const struct sw_usage_item *item)
{
    sw_profiles_outline(&((struct session *)session)->profiles, item);
}

static void add(void *session, const struct sw_usage_item *item)
{
    note_writer(session, item);
    sw_profiles_add(&((struct session *)session)->profiles, item);
}

/* Waits a little for more readings. A traced program writes none while it sleeps, so its silence alone says nothing. */
static void wait_for_more(struct session *session)
{
    const char *path = session->sources.at[session->sources.count - 1].path;
    bool is_lost = sw_pulse_is_lost(&session->pulse, path);
    for (size_t i = 0; is_lost && i < session->writers.capacity; i++) {
        pid_t pid = (pid_t)session->writers.entries[i].value;
        is_lost = !pid || (kill(pid, 0) != 0 && errno == ESRCH);
    }
    session->is_abandoned = is_lost;
    if (is_lost)
        sw_cli_warn("%s is unfinished and no longer written; its recording seems to have been killed", path);
    else
        sleep(1);
}

/* The last of the traces is the one that may grow. */
static struct sw_error *read_sources(struct session *session, sw_usage_fn *take, int64_t until_ns, bool *is_complete)
{
    SW_EACH (source, session->sources) {
        size_t damage = sw_usage_damage(source->reader);
        sw_usage_stop_at(source->reader, until_ns);
        SW_TRY(sw_usage_read(source->reader, take, session));
        if (take == add && sw_usage_damage(source->reader) > damage)
            sw_cli_warn("%s is damaged, and some readings are missing", source->path);
        *is_complete = source->input.scratch || session->is_abandoned || sw_usage_is_complete(source->reader);
    }
    return NULL;
}

static struct sw_error *print(struct session *session)
{
    const struct request *request = &session->request;
    json_t *capacity = sw_capacity_new(&session->profiles, &request->opts), *nodes = json_object_get(capacity, "nodes");
    struct sw_error *error = NULL;
    if (request->is_patch && json_array_size(nodes) > 1) {
        error = sw_error_new("%s: has %zu hosts, and a patch is for one; choose it with --host", request->traces[0],
                             json_array_size(nodes));
    } else if (json_array_size(nodes) == 0) {
        /* Nothing was recorded in this period. */
    } else if (request->is_patch) {
        sw_capacity_print_patch(json_array_get(nodes, 0), stdout);
    } else if (request->format == SW_FORMAT_JSON) {
        json_dumpf(capacity, stdout,
                   JSON_SORT_KEYS | JSON_REAL_PRECISION(15) | (request->follow ? JSON_COMPACT : JSON_INDENT(2)));
        putchar('\n');
    } else {
        fputs(session->printed ? "\n" : "", stdout);
        sw_capacity_print(capacity, request->format, stdout);
    }
    session->printed += json_array_size(nodes) > 0;
    json_decref(capacity);
    fflush(stdout);
    return error;
}

static struct sw_error *print_last_period(struct session *session)
{
    bool is_complete;
    SW_EACH (host, session->profiles.hosts)
        host->origin_ns = host->last_ns - session->profiles.period_ns;
    SW_EACH (series, session->profiles.series)
        series->periods.count = 0;
    session->profiles.first_period = session->profiles.last_period = 0;
    rewind_sources(session);
    SW_TRY(read_sources(session, add, INT64_MAX, &is_complete));
    return print(session);
}

static void refresh_pods(struct request *request)
{
    struct stat status;
    if (!request->pods || strcmp(request->pods, "-") == 0 || stat(request->pods, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    struct sw_error *error = sw_pods_read(request->pods, &request->opts.pods);
    if (error)
        sw_cli_warn("%s; the earlier list stays in use", sw_error_message(error));
    sw_error_free(error);
}

static int64_t reach_ns(const struct sw_profiles *profiles)
{
    int64_t last_ns = 0;
    SW_EACH (host, profiles->hosts)
        last_ns = SW_MAX(last_ns, host->last_ns);
    return last_ns;
}

static struct sw_error *follow(struct session *session)
{
    struct sw_profiles *profiles = &session->profiles;
    int64_t origin_ns = INT64_MAX;
    SW_EACH (host, profiles->hosts)
        origin_ns = SW_MIN(origin_ns, host->first_ns);
    SW_EACH (host, profiles->hosts)
        host->origin_ns = origin_ns;
    profiles->last_period = INT64_MAX;
    rewind_sources(session);
    for (bool is_complete = false, has_waited = false; !ferror(stdout);) {
        /* What is there already is read a period at a time, so that only that is in memory. */
        int64_t end_ns = origin_ns + (profiles->first_period + 1) * profiles->period_ns;
        bool is_past = reach_ns(profiles) >= end_ns + STRAGGLER_NS;
        SW_TRY(read_sources(session, add, is_past ? end_ns + STRAGGLER_NS : INT64_MAX, &is_complete));
        if (reach_ns(profiles) >= end_ns + (is_complete ? 0 : STRAGGLER_NS)) {
            if (has_waited)
                refresh_pods(&session->request);
            SW_TRY(print(session));
            sw_profiles_advance(profiles);
        } else if (is_complete) {
            return session->printed ? NULL : print_last_period(session);
        } else {
            has_waited = true;
            wait_for_more(session);
        }
    }
    return NULL;
}

static struct sw_error *run(struct session *session)
{
    struct request *request = &session->request;
    session->profiles = (struct sw_profiles){request->host, request->period * SECOND_NS};
    if (request->pods)
        SW_TRY(sw_pods_read(request->pods, &request->opts.pods));
    SW_TRY(open_sources(session));
    rewind_sources(session);
    for (bool is_complete = false;; wait_for_more(session)) {
        SW_TRY(read_sources(session, outline, INT64_MAX, &is_complete));
        if (session->profiles.hosts.count)
            return request->follow ? follow(session) : print_last_period(session);
        if (request->host && (is_complete || !request->follow))
            return sw_error_new("%s: has no readings of the host '%s'", request->traces[0], request->host);
        if (is_complete || !request->follow)
            return sw_error_new("%s: has no readings of resource use; 'stallwatch record' takes them, after an "
                                "--interval if it records from outside",
                                request->traces[0]);
    }
}

int sw_cmd_capacity(int argc, char **argv)
{
    struct session session = {.request = {.opts.ratio = 0.6, .period = DEFAULT_PERIOD, .traces = argv},
                              .pulse.counts_processes = true};
    struct sw_error *error = parse(argc, argv, &session.request);
    if (!error && session.request.help)
        fputs(help, stdout);
    else if (!error)
        error = run(&session);
    SW_EACH (source, session.sources) {
        sw_usage_reader_free(source->reader);
        sw_input_close(&source->input);
    }
    SW_FREE(session.sources.at, session.writers.entries);
    sw_profiles_release(&session.profiles);
    sw_pods_release(&session.request.opts.pods);
    return sw_cli_finish(error);
}

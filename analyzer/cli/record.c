/* stallwatch record */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "launch/settings.h"
#include "record/hold.h"
#include "record/lookout.h"
#include "record/outside.h"
#include "stallwatch/writer.h"

static const char help[] =
    "Usage: stallwatch record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "       stallwatch record [OPTION]... --pid PID | --cgroup PATH | --system\n"
    "Runs COMMAND and records every program that it starts: calls of MPI, OpenSHMEM, OpenMP and POSIX threads,\n"
    "and samples of the stack. Nothing needs to be rebuilt. Exits with COMMAND's status.\n"
    "Or samples processes that run already, from outside, until Ctrl-C, and leaves them running.\n\n"
    "  stallwatch record -o run.sw -- mpirun -n 4 ./app     around a launcher\n"
    "  srun stallwatch record -o run.sw -- ./app            inside one\n"
    "  stallwatch record --system --duration 30             all processes and containers of this host\n\n"
    "  -o, --output DIR        where the trace goes (default: run.sw, or if that exists run-2.sw, and so on)\n"
    "  -f, --force             replace the trace in DIR; other files there are kept\n"
    "      --hold              do not start COMMAND until 'stallwatch watch' releases it\n"
    "      --pid PID           sample this process and its descendants; may be a list, or repeated\n"
    "      --cgroup PATH       sample all that runs in this cgroup and below it\n"
    "      --system            sample all that runs on this host\n"
    "      --duration TIME     stop recording after this time; COMMAND is left running\n"
    "      --max-size SIZE     stop recording before the whole trace outgrows this, such as 500M or 20G\n"
    "      --flush-interval TIME\n"
    "                          between each process's writes (default: 1s); SIGKILL loses as much\n"
    "      --resources-only    record only CPU and memory use, by process and cgroup\n"
    "      --interval SECONDS  between readings of resource use from outside (default: 1, or 10 for\n"
    "                          --resources-only with --cgroup or --system)\n"
    "      --io                also record POSIX and stdio calls on regular files\n"
    "      --sample HZ         take this many stack samples a second on each thread, at most 10000; 0 takes none\n"
    "      --counters LIST     also count these perf events or PAPI presets, with commas between\n"
    "      --functions[=GLOB]  trace each call of the program's functions, or of those that match GLOB, which is\n"
    "                          NAME or NAME@LIBRARY, or with a leading ! excludes; may be repeated\n"
    "      --function-depth N  trace only the outermost N levels of these functions\n"
    "      --no-throttle       keep tracing functions that are short and frequent\n"
    "      --symbol-path DIRS  also look for binaries and debug files in these colon-separated directories\n"
    "  -h, --help              show this text\n";

enum { DEFAULT_RATE_HZ = 100 };

struct options {
    const char *output, *symbol_path, *sample, *counters, *cgroup, *interval;
    sw_pid_list pids;
    uint64_t duration_ns, flush_interval_ns, max_size;
    struct sw_function_options functions;
    bool force, hold, io, help, system, resources_only;
    char **command;
};

static struct sw_error *check_together(const char *name, const struct options *options)
{
    int targets = (*options->command != NULL) + (options->pids.count > 0) + (options->cgroup != NULL) + options->system;
    if (targets != 1)
        return sw_cli_usage(name, targets ? "give only one of a command, --pid, --cgroup and --system"
                                          : "no command to run, and no --pid, --cgroup or --system");
    if (options->hold && (!*options->command || options->resources_only))
        return sw_cli_usage(name, "--hold needs a command whose calls are recorded");
    const struct sw_function_options *functions = &options->functions;
    const char *inside = options->io              ? "--io"
                         : options->counters      ? "--counters"
                         : functions->patterns    ? "--functions"
                         : functions->depth       ? "--function-depth"
                         : functions->no_throttle ? "--no-throttle"
                                                  : NULL;
    const char *writing = options->max_size ? "--max-size" : options->flush_interval_ns ? "--flush-interval" : NULL;
    if (writing && (!*options->command || options->resources_only))
        return sw_cli_usage(name, "%s needs a command whose calls are recorded", writing);
    const char *sampling = options->sample ? "--sample" : options->symbol_path ? "--symbol-path" : inside;
    if (options->resources_only && sampling)
        return sw_cli_usage(name, "%s does not go with --resources-only", sampling);
    if (!*options->command && inside)
        return sw_cli_usage(name, "%s needs a command to run: from outside there are only samples", inside);
    if (*options->command && options->interval && !options->resources_only)
        return sw_cli_usage(name, "--interval needs --resources-only, --pid, --cgroup or --system");
    return NULL;
}

static struct sw_error *parse(int argc, char **argv, struct options *options)
{
    enum { IO = 256, SYMBOL_PATH, SAMPLE, COUNTERS, FUNCTIONS, FUNCTION_DEPTH, NO_THROTTLE, HOLD };
    enum { PID = 512, CGROUP, SYSTEM, DURATION, RESOURCES_ONLY, INTERVAL, MAX_SIZE, FLUSH_INTERVAL };
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"force", no_argument, NULL, 'f'},
                                          {"hold", no_argument, NULL, HOLD},
                                          {"io", no_argument, NULL, IO},
                                          {"symbol-path", required_argument, NULL, SYMBOL_PATH},
                                          {"sample", required_argument, NULL, SAMPLE},
                                          {"counters", required_argument, NULL, COUNTERS},
                                          {"functions", optional_argument, NULL, FUNCTIONS},
                                          {"function-depth", required_argument, NULL, FUNCTION_DEPTH},
                                          {"no-throttle", no_argument, NULL, NO_THROTTLE},
                                          {"pid", required_argument, NULL, PID},
                                          {"cgroup", required_argument, NULL, CGROUP},
                                          {"system", no_argument, NULL, SYSTEM},
                                          {"duration", required_argument, NULL, DURATION},
                                          {"max-size", required_argument, NULL, MAX_SIZE},
                                          {"flush-interval", required_argument, NULL, FLUSH_INTERVAL},
                                          {"resources-only", no_argument, NULL, RESOURCES_ONLY},
                                          {"interval", required_argument, NULL, INTERVAL},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "+:o:fh", known, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return sw_cli_bad_option(option, argv);
        options->output = option == 'o' ? optarg : options->output;
        options->symbol_path = option == SYMBOL_PATH ? optarg : options->symbol_path;
        options->sample = option == SAMPLE ? optarg : options->sample;
        options->counters = option == COUNTERS ? optarg : options->counters;
        if (option == FUNCTIONS)
            sw_functions_add(&options->functions, optarg);
        options->functions.depth = option == FUNCTION_DEPTH ? optarg : options->functions.depth;
        options->functions.no_throttle |= option == NO_THROTTLE;
        if (option == PID)
            SW_TRY(sw_pids_add(optarg, &options->pids));
        if (option == DURATION)
            SW_TRY(sw_duration_parse(optarg, &options->duration_ns));
        if (option == MAX_SIZE)
            SW_TRY(sw_max_size_parse(optarg, &options->max_size));
        if (option == FLUSH_INTERVAL)
            SW_TRY(sw_flush_interval_parse(optarg, &options->flush_interval_ns));
        if (option == CGROUP && options->cgroup)
            return sw_cli_usage(argv[0], "--cgroup can be given only once");
        options->cgroup = option == CGROUP ? optarg : options->cgroup;
        options->interval = option == INTERVAL ? optarg : options->interval;
        options->system |= option == SYSTEM;
        options->resources_only |= option == RESOURCES_ONLY;
        options->force |= option == 'f';
        options->hold |= option == HOLD;
        options->io |= option == IO;
        options->help |= option == 'h';
    }
    options->command = argv + optind;
    return options->help ? NULL : check_together(argv[0], options);
}

static void say_what_next(const struct sw_destination *destination, const struct options *options, size_t processes)
{
    if (destination->shared || (options->output && !isatty(STDERR_FILENO)))
        return;
    if (options->resources_only)
        fprintf(stderr, "stallwatch: recorded resource use; next: stallwatch capacity %s\n", destination->directory);
    else
        fprintf(stderr, "stallwatch: recorded %zu process%s; next: stallwatch analyze %s\n", processes,
                processes == 1 ? "" : "es", destination->directory);
}

static void complete_trace(struct sw_lookout *lookout, const struct options *options)
{
    const struct sw_destination *destination = lookout->destination;
    __attribute__((cleanup(sw_paths_release))) sw_paths files = sw_destination_files(destination, SW_PROCESS_SUFFIX);
    bool noted = sw_lookout_finish(lookout, files.count ? destination->directory : "nothing was recorded");
    if (files.count) {
        struct sw_names_opts opts = {options->symbol_path, options->max_size, .quietly = lookout->has_stopped};
        sw_names_save(destination, &files, &opts);
        say_what_next(destination, options, files.count);
    } else if (!noted) {
        SW_AUTOFREE char *reason = sw_diagnose_silence(destination, options->command);
        sw_cli_warn("nothing was recorded: %s", reason);
    }
}

static void say_left_running(pid_t left)
{
    if (left)
        fprintf(stderr, "stallwatch: the time is up; the command goes on as process %d\n", left);
}

/* The end of a launcher's task, or of a container's first process, would take the command along. */
static bool must_stay(const struct sw_destination *destination) { return destination->shared || getpid() == 1; }

static struct sw_error *record_calls(const struct options *options, int *status)
{
    enum { LAST_FLUSH_NS = 1500000000 }; /* the collector learns at a flush that the time is up */
    SW_AUTOFREE char *libraries = sw_cli_installed("lib/stallwatch");
    SW_TRY(sw_sampling_export(options->sample, options->counters));
    SW_TRY(sw_functions_export(&options->functions));
    SW_TRY(sw_environment_preload(libraries, options->io, options->functions.patterns));
    __attribute__((cleanup(sw_destination_release))) struct sw_destination destination = {0};
    SW_TRY(sw_destination_prepare(options->output, options->force, &destination));
    int interruption = 0;
    if (options->hold)
        SW_TRY(sw_hold_wait(&destination, &interruption));
    if (interruption) {
        *status = W_EXITCODE(0, interruption);
        return NULL;
    }
    setenv(SW_ENV_OUTPUT, destination.prefix, 1);
    sw_limits_export(options->duration_ns, options->max_size, options->flush_interval_ns);
    bool leaves = options->duration_ns && !must_stay(&destination);
    __attribute__((cleanup(sw_paths_release))) sw_paths command = sw_openmpi_export(options->command);
    pid_t left;
    __attribute__((cleanup(sw_lookout_release))) struct sw_lookout lookout = {&destination, options->max_size};
    SW_TRY(sw_command_run(command.at, leaves ? options->duration_ns + LAST_FLUSH_NS : 0, &lookout, status, &left));
    say_left_running(left);
    complete_trace(&lookout, options);
    return NULL;
}

static struct sw_monitor_opts monitor_opts(const struct options *options)
{
    return (struct sw_monitor_opts){.pids = options->pids.at,
                                    .pid_count = options->pids.count,
                                    .launched = *options->command != NULL,
                                    .cgroup = options->cgroup,
                                    .system = options->system,
                                    .alone = options->resources_only,
                                    .interval = options->interval};
}

static struct sw_error *record_resources(const struct options *options, int *status)
{
    struct sw_monitor_opts opts = monitor_opts(options);
    SW_TRY(sw_monitor_check(&opts));
    __attribute__((cleanup(sw_destination_release))) struct sw_destination destination = {0};
    SW_TRY(sw_destination_prepare(options->output, options->force, &destination));
    opts.prefix = destination.prefix;
    struct sw_monitor *monitor;
    SW_TRY(sw_monitor_start(&opts, &monitor));
    pid_t left = 0;
    struct sw_error *error = sw_command_run(options->command, options->duration_ns, NULL, status, &left);
    struct sw_error *failure = sw_monitor_stop(monitor);
    if (failure) /* the command's status matters more */
        sw_cli_warn("%s", sw_error_message(failure));
    else if (!error)
        say_what_next(&destination, options, 0);
    sw_error_free(failure);
    if (left && must_stay(&destination))
        sw_command_await(left, status);
    else
        say_left_running(left);
    return error;
}

static void warn(const char *sentence) { sw_cli_warn("%s", sentence); }

static void announce(const struct sw_destination *destination)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "stallwatch: recording into %s; Ctrl-C ends that, and leaves the processes running\n",
                destination->directory);
}

static struct sw_error *record_outside(const struct options *options)
{
    SW_TRY(sw_sampling_export(options->sample, NULL));
    unsigned rate_hz = options->sample ? (unsigned)strtoul(options->sample, NULL, 10) : DEFAULT_RATE_HZ;
    if (!rate_hz)
        return sw_error_new("--sample 0 leaves nothing to record from outside but resource use; give --resources-only");
    struct sw_outside_opts opts = {
        {options->pids.at, options->pids.count, options->cgroup, rate_hz, options->symbol_path, warn},
        monitor_opts(options),
        options->output,
        options->force,
        options->duration_ns,
        announce};
    __attribute__((cleanup(sw_destination_release))) struct sw_destination destination = {0};
    size_t processes = 0;
    SW_TRY(sw_record_outside(&opts, &destination, &processes));
    if (processes || options->resources_only)
        say_what_next(&destination, options, processes);
    else
        sw_cli_warn("no sample was taken, because the processes hardly ran; %s holds only their resource use",
                    destination.directory);
    return NULL;
}

/* All that can be checked comes before --force deletes anything. */
static struct sw_error *record(const struct options *options, int *status)
{
    if (!*options->command)
        return record_outside(options);
    SW_AUTOFREE char *program = sw_command_find(options->command[0]);
    if (!program)
        return sw_error_new("%s: cannot run it: %s", options->command[0], strerror(errno));
    return options->resources_only ? record_resources(options, status) : record_calls(options, status);
}

int sw_cmd_record(int argc, char **argv)
{
    struct options options = {.command = argv};
    int status = 0;
    struct sw_error *error = parse(argc, argv, &options);
    if (!error && options.help)
        fputs(help, stdout);
    else if (!error)
        error = record(&options, &status);
    SW_FREE(options.functions.patterns, options.pids.at);
    return error || options.help ? sw_cli_finish(error) : sw_command_mirror(status);
}

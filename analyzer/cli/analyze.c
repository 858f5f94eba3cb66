/* stallwatch analyze */
#include "cli/analyze.h"

#include <getopt.h>
#include <time.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/scratch.h"
#include "cli/selection.h"
#include "cli/together.h"
#include "cube/file.h"
#include "report/report.h"

static const char help[] =
    "Usage: stallwatch analyze TRACE [OPTION]...\n"
    "Replays a trace, writes a cube, and prints where time was lost and why.\n"
    "TRACE is a trace directory, an OTF2 archive (anchor file or folder), or a scripted trace (.txt).\n\n"
    "  -o, --output FILE          the cube: .cube, .cube.gz or .cubex; by default TRACE's name with .cube\n"
    "  -j, --jobs N               threads to use; by default one for each core\n"
    "  -p, --pattern PATH         also run this Lua pattern, or all in this folder; may be repeated\n"
    "      --forward-only         find the waits, but not their causes or the critical path\n" SW_SELECTION_HELP
    "      --symbol-path DIRS     where to look for binaries and debug files, separated by ':'\n"
    "      --format " SW_REPORT_FORMATS "\n"
    "                             of the report; by default text\n"
    "  -h, --help\n";

struct request {
    const char *trace, *output;
    SW_VEC(char *) patterns;
    struct sw_selection selection;
    struct sw_analysis_opts opts;
    enum sw_format format;
    bool help;
};

struct progress {
    double next_s;
    bool shown;
};

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void show_progress(void *context, double share)
{
    struct progress *progress = context;
    if (now_s() < progress->next_s)
        return;
    fprintf(stderr, "\rreplaying: %3.0f %%", 100 * share);
    *progress = (struct progress){now_s() + 0.1, true};
}

enum { FORWARD_ONLY = 256, SYMBOL_PATH, FORMAT };

static struct sw_error *take_option(int option, char **argv, struct request *request)
{
    uint64_t jobs;
    switch (option) {
    case 'o':
        request->output = optarg;
        return sw_cube_check_name(optarg);
    case 'j':
        SW_TRY(sw_option_count(argv[0], "-j", 1, &jobs));
        request->opts.replay.workers = (unsigned)SW_MIN(jobs, UINT16_MAX);
        return NULL;
    case 'p':
        *SW_PUSH(request->patterns) = optarg;
        return NULL;
    case FORWARD_ONLY:
        request->opts.causes = false;
        return NULL;
    case SYMBOL_PATH:
        request->opts.symbol_path = optarg;
        return NULL;
    case FORMAT:
        return sw_option_choice(argv[0], "--format", SW_REPORT_FORMATS, &request->format);
    case 'h':
        request->help = true;
        return NULL;
    default:
        return sw_selection_option(option, argv, &request->selection, &request->opts);
    }
}

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"pattern", required_argument, NULL, 'p'},
                                            {"forward-only", no_argument, NULL, FORWARD_ONLY},
                                            SW_SELECTION_OPTIONS,
                                            {"symbol-path", required_argument, NULL, SYMBOL_PATH},
                                            {"format", required_argument, NULL, FORMAT},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:j:p:h", options, NULL)) != -1;)
        SW_TRY(take_option(option, argv, request));
    request->trace = argv[optind];
    return request->help || optind == argc - 1 ? NULL : sw_cli_usage(argv[0], "analyze needs one trace");
}

/* "runs/a.sw/" gives "a.cube". */
static char *default_output(const char *trace)
{
    size_t end = strlen(trace);
    while (end && trace[end - 1] == '/')
        end--;
    size_t start = end;
    while (start && trace[start - 1] != '/')
        start--;
    const char *dot = memrchr(trace + start, '.', end - start);
    int length = (int)((dot ? (size_t)(dot - trace) : end) - start);
    return length && trace[start] != '.' ? sw_format("%.*s.cube", length, trace + start) : sw_strdup("trace.cube");
}

static struct sw_error *analyze(struct request *request, const struct sw_trace *trace,
                                const struct sw_patterns *patterns, struct sw_output *output)
{
    struct progress progress = {now_s() + 0.5};
    if (isatty(STDERR_FILENO)) {
        request->opts.replay.progress = show_progress;
        request->opts.replay.progress_context = &progress;
    }
    struct sw_cube *cube;
    json_t *report;
    struct sw_error *error = sw_analyze(trace, patterns, &request->opts, &cube, &report);
    request->opts.replay.progress_context = NULL;
    if (cube)
        error = sw_cube_write(cube, output->file, request->output) ?: sw_output_commit(output);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    if (cube && !error)
        sw_report_print(report, request->format, stdout);
    json_decref(report);
    sw_cube_free(cube);
    return error;
}

static struct sw_error *open_alone(struct request *request, struct sw_input *input)
{
    SW_TRY(sw_input_open(request->trace, input));
    return sw_selection_prepare(&request->selection, &request->opts, request->trace, input);
}

/* What has to be converted or cut, the first process prepares beside the cube, where the others can read it. */
static struct sw_error *open_together(struct request *request, struct sw_crew *crew, struct sw_input *input)
{
    struct sw_error *error = NULL;
    if (crew->rank == 0 &&
        (request->selection.from || request->selection.to || !sw_is_recorded_trace(request->trace))) {
        SW_AUTOFREE char *place =
            sw_format("%.*s.", (int)(basename(request->output) - request->output), request->output);
        SW_AUTOFREE char *absolute = realpath(place, NULL);
        sw_scratch_set_default_parent(absolute);
        error = open_alone(request, input);
        sw_scratch_set_default_parent(NULL);
    }
    SW_TRY(sw_crew_agree(crew, error));
    request->opts.ranks = request->selection.ranks;
    request->opts.region = request->selection.region;
    request->opts.replay.crew = crew;
    return sw_input_open_together(crew, request->trace, input);
}

static struct sw_error *run(struct request *request, struct sw_crew *crew)
{
    struct sw_patterns patterns;
    struct sw_input input = {0};
    struct sw_output output = {0};
    SW_AUTOFREE char *built_in = sw_cli_installed(SW_PATTERNS_FOLDER);
    struct sw_error *error =
        sw_patterns_load(built_in, request->patterns.at, request->patterns.count, request->opts.causes, &patterns);
    if (!error && !sw_cube_has_name(request->trace) && sw_cli_same_file(request->trace, request->output))
        error = sw_error_new("%s: is the trace; choose another name for the cube", request->output);
    if (!error && sw_crew_rank(crew) == 0)
        error = sw_output_open(request->output, &output);
    if (!(error = sw_crew_agree(crew, error)))
        error = crew ? open_together(request, crew, &input) : open_alone(request, &input);
    if (!error)
        error = sw_crew_agree(crew, analyze(request, input.trace, &patterns, &output));
    sw_input_close(&input);
    sw_output_close(&output);
    sw_patterns_release(&patterns);
    return error;
}

int sw_analyze_command(int argc, char **argv, struct sw_crew *crew)
{
    struct request request = {.opts = {.replay.workers = sw_cli_cores(), .causes = true}};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && !request.help) {
        SW_AUTOFREE char *fallback = default_output(request.trace);
        request.output = request.output ? request.output : fallback;
        error = run(&request, crew);
    }
    free(request.patterns.at);
    if (sw_crew_rank(crew) > 0) {
        sw_error_free(error);
        return error ? SW_EXIT_BAD_INPUT : SW_EXIT_OK;
    }
    if (!error && request.help)
        fputs(help, stdout);
    return sw_cli_finish(error);
}

int sw_cmd_analyze(int argc, char **argv) { return sw_analyze_command(argc, argv, NULL); }

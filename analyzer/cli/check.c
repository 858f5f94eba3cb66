/* stallwatch check */
#include "check/check.h"

#include <getopt.h>

#include "check/results.h"
#include "cli/cli.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cube/file.h"
#include "report/json.h"
#include "report/report.h"
#include "report/values.h"

static const char help[] =
    "Usage: stallwatch check CUBE|TRACE... [OPTION]...\n"
    "Holds each run against budgets and earlier runs. Exits with 1 if a check fails, and with 2 if one cannot be "
    "made.\n\n"
    "  -b, --budget BUDGET        such as 'mpi_latesender < 5%', 'time in solve/MPI_Allreduce <= 20 ms' or\n"
    "                             'parallel_efficiency > 80%'; may be repeated\n"
    "      --budget-file FILE     budgets, one a line; # starts a comment\n"
    "      --baseline CUBE|TRACE  an earlier run; may be repeated, and several give a noise band\n"
    "      --tolerance PERCENT    how much worse than the baselines a value may be; by default 10%\n"
    "      --min-share PERCENT    growth of less than this share of the run never fails; by default 2%\n"
    "      --compare METRIC       what to hold against the baselines; may be repeated; by default runtime and comp\n"
    "      --allow-partial        accept runs and baselines although a part of their trace is missing\n"
    "  -p, --pattern PATH         also run this Lua pattern on traces; may be repeated\n"
    "      --format " SW_REPORT_FORMATS "\n"
    "                             by default text\n"
    "      --junit FILE           also write JUnit XML\n"
    "      --markdown FILE        also write the summary in Markdown\n"
    "  -h, --help\n";

enum { BUDGET_FILE = 256, BASELINE, TOLERANCE, MIN_SHARE, COMPARE, ALLOW_PARTIAL, FORMAT, JUNIT, MARKDOWN };

struct request {
    char **inputs;
    sw_budgets budgets;
    struct sw_baselines baselines;
    SW_VEC(struct sw_loaded) loaded; /* of the baselines */
    SW_VEC(const char *) read_paths;
    struct sw_load_opts loading;
    const char *junit, *markdown;
    const char *after_baseline; /* an input that directly follows one, as a shell's pattern leaves it */
    enum sw_format format;
    bool allows_partial, tunes_baselines, help;
};

static struct sw_error *parse_share(const char *command, const char *option, double *share)
{
    const char *unit;
    if (sw_parse_amount(optarg, share, &unit) || (*unit != '%' && (*unit || *share != 0)))
        return sw_cli_usage(command, "%s needs a percentage such as 2.5%%, not '%s'", option, optarg);
    return NULL;
}

static struct sw_error *take_option(int option, char **argv, struct request *request)
{
    request->tunes_baselines |= option == TOLERANCE || option == MIN_SHARE || option == COMPARE;
    if (option == BUDGET_FILE || option == BASELINE || option == 'p')
        *SW_PUSH(request->read_paths) = optarg;
    switch (option) {
    case 'b':
        return sw_budgets_parse(&request->budgets, optarg);
    case BUDGET_FILE:
        return sw_budgets_read(&request->budgets, optarg);
    case BASELINE:
        *SW_PUSH(request->baselines.runs) = (struct sw_run){optarg};
        if (argv[optind] && *argv[optind] != '-')
            request->after_baseline = argv[optind];
        return NULL;
    case TOLERANCE:
        return parse_share(argv[0], "--tolerance", &request->baselines.tolerance);
    case MIN_SHARE:
        return parse_share(argv[0], "--min-share", &request->baselines.least_share);
    case COMPARE:
        *SW_PUSH(request->baselines.metrics) = *SW_PUSH(request->loading.metrics) = optarg;
        return NULL;
    case ALLOW_PARTIAL:
        request->allows_partial = true;
        return NULL;
    case 'p':
        *SW_PUSH(request->loading.pattern_paths) = optarg;
        return NULL;
    case FORMAT:
        return sw_option_choice(argv[0], "--format", SW_REPORT_FORMATS, &request->format);
    case JUNIT:
    case MARKDOWN:
        *(option == JUNIT ? &request->junit : &request->markdown) = optarg;
        return NULL;
    case 'h':
        request->help = true;
        return NULL;
    default:
        return sw_cli_bad_option(option, argv);
    }
}

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"budget", required_argument, NULL, 'b'},
                                            {"budget-file", required_argument, NULL, BUDGET_FILE},
                                            {"baseline", required_argument, NULL, BASELINE},
                                            {"tolerance", required_argument, NULL, TOLERANCE},
                                            {"min-share", required_argument, NULL, MIN_SHARE},
                                            {"compare", required_argument, NULL, COMPARE},
                                            {"allow-partial", no_argument, NULL, ALLOW_PARTIAL},
                                            {"pattern", required_argument, NULL, 'p'},
                                            {"format", required_argument, NULL, FORMAT},
                                            {"junit", required_argument, NULL, JUNIT},
                                            {"markdown", required_argument, NULL, MARKDOWN},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":b:p:h", options, NULL)) != -1;)
        SW_TRY(take_option(option, argv, request));
    request->inputs = argv + optind;
    if (request->help)
        return NULL;
    if (optind == argc)
        return sw_cli_usage(argv[0], "check needs a cube or a trace");
    if (!request->baselines.runs.count && request->tunes_baselines)
        return sw_cli_usage(argv[0], "--tolerance, --min-share and --compare need a --baseline");
    if (!request->baselines.runs.count && !request->budgets.count)
        return sw_cli_usage(argv[0], "check needs a --budget, a --budget-file or a --baseline");
    if (request->after_baseline && argc - optind > 1)
        sw_cli_warn("%s is checked, and is no baseline; each of those needs its own --baseline",
                    request->after_baseline);
    if (request->junit && request->markdown &&
        (strcmp(request->junit, request->markdown) == 0 || sw_cli_same_file(request->junit, request->markdown)))
        return sw_cli_usage(argv[0], "--junit and --markdown need a file each");
    for (char **input = request->inputs; *input; input++)
        *SW_PUSH(request->read_paths) = *input;
    SW_EACH (budget, request->budgets)
        *SW_PUSH(request->loading.metrics) = budget->metric;
    for (const char *const *metric = sw_outside_metrics; *metric; metric++)
        *SW_PUSH(request->loading.metrics) = *metric;
    for (const char *const *metric = sw_check_metrics; *metric && request->baselines.runs.count; metric++)
        *SW_PUSH(request->loading.metrics) = *metric;
    return NULL;
}

static struct sw_error *load_baselines(struct request *request)
{
    SW_EACH (run, request->baselines.runs) {
        struct sw_loaded *loaded = SW_PUSH(request->loaded);
        SW_TRY(sw_load(run->path, &request->loading, loaded));
        *run = (struct sw_run){run->path, loaded->cube, loaded->report};
        if (json_object_get(run->report, "difference"))
            return sw_error_new("%s: is a difference; a baseline must be a run", run->path);
        if (!request->allows_partial && sw_report_is_partial(run->report))
            return sw_error_new("%s: the baseline is partial; --allow-partial accepts it", run->path);
    }
    return NULL;
}

static struct sw_error *judge(const struct request *request, const struct sw_run *run, json_t *checks)
{
    sw_check_completeness(run, &request->baselines, request->allows_partial, checks);
    SW_EACH (budget, request->budgets)
        SW_TRY(sw_check_budget(run, budget, checks));
    if (!request->baselines.runs.count)
        return NULL;
    SW_TRY(sw_check_baselines(run, &request->baselines, checks));
    SW_EACH (baseline, request->baselines.runs)
        if (sw_cli_same_file(baseline->path, run->path))
            sw_cli_warn("%s is its own baseline, so the comparison says little", run->path);
        else if (baseline->cube->locations.count != run->cube->locations.count)
            sw_cli_warn("%s has %zu threads, and the baseline %s has %zu", run->path, run->cube->locations.count,
                        baseline->path, baseline->cube->locations.count);
    return NULL;
}

/* Takes over the error. */
static void note_error(json_t *input, struct sw_error *error)
{
    json_object_set_new(input, "checks", json_array());
    json_object_set_new(input, "error", sw_json_text(sw_error_message(error)));
    sw_cli_finish(error);
}

/* An input that cannot be checked does not keep the others from it. */
static json_t *check_input(struct request *request, const char *path)
{
    struct sw_loaded loaded;
    json_t *checks = json_array(), *input = json_pack("{s:o, s:o}", "name", sw_json_text(path), "checks", checks);
    struct sw_error *error = sw_load(path, &request->loading, &loaded)
                                 ?: judge(request, &(struct sw_run){path, loaded.cube, loaded.report}, checks);
    json_object_set_new(input, "partial", json_boolean(sw_report_is_partial(loaded.report)));
    if (error)
        note_error(input, error);
    sw_loaded_release(&loaded);
    return input;
}

static struct sw_error *open_output(const struct request *request, const char *path, struct sw_output *output)
{
    SW_EACH (input, request->read_paths)
        if (path && sw_cli_same_file(*input, path))
            return sw_error_new("%s: is an input; choose another name for the output", path);
    if (path && (sw_cube_has_name(path) || strcmp(path, "-") == 0))
        return sw_error_new("%s: is no name for a summary; --junit and --markdown need a file of their own", path);
    return path ? sw_output_open(path, output) : NULL;
}

static struct sw_error *check_all(struct request *request, struct sw_output *junit, struct sw_output *markdown,
                                  struct sw_tally *tally)
{
    json_t *inputs = json_array(), *document = json_pack("{s:i, s:o}", "version", 1, "inputs", inputs);
    /* A bad baseline is in the summaries too, or those of an earlier run would stay and show a pass. */
    struct sw_error *error = load_baselines(request);
    bool has_baselines = !error;
    if (error) {
        json_array_append_new(inputs, json_pack("{s:s}", "name", "--baseline"));
        note_error(json_array_get(inputs, 0), error);
    }
    for (char **path = request->inputs; *path && has_baselines; path++)
        json_array_append_new(inputs, check_input(request, *path));
    *tally = sw_check_tally_all(document);
    json_object_set_new(document, "passed", json_boolean(!tally->failures && !tally->errors));
    if (tally->checks)
        sw_check_print(document, request->format, stdout);
    if (request->junit)
        sw_check_write_junit(document, junit->file);
    if (request->markdown)
        sw_check_print(document, SW_FORMAT_MARKDOWN, markdown->file);
    json_decref(document);
    SW_TRY(request->junit ? sw_output_commit(junit) : NULL);
    return request->markdown ? sw_output_commit(markdown) : NULL;
}

static struct sw_error *run(struct request *request, struct sw_tally *tally)
{
    struct sw_output junit = {0}, markdown = {0};
    struct sw_error *error = open_output(request, request->junit, &junit);
    if (!error)
        error = open_output(request, request->markdown, &markdown);
    if (!error)
        error = check_all(request, &junit, &markdown, tally);
    sw_output_close(&junit);
    sw_output_close(&markdown);
    return error;
}

int sw_cmd_check(int argc, char **argv)
{
    struct request request = {.baselines = {.tolerance = 0.1, .least_share = 0.02}, .loading.takes_traces = true};
    struct sw_tally tally = {0};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error)
        error = run(&request, &tally);
    SW_EACH (loaded, request.loaded)
        sw_loaded_release(loaded);
    sw_budgets_release(&request.budgets);
    sw_load_opts_release(&request.loading);
    SW_FREE(request.loaded.at, request.read_paths.at, request.baselines.runs.at, request.baselines.metrics.at);
    return sw_cli_finish(error)
               ?: tally.errors ? SW_EXIT_BAD_INPUT
              : tally.failures ? SW_EXIT_FAILED_CHECK
                               : SW_EXIT_OK;
}

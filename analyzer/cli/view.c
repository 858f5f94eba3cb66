/* stallwatch view */
#include "view/view.h"

#include <sys/stat.h>

#include "browse/values.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/subject.h"
#include "cube/file.h"
#include "cube/text.h"
#include "live/listing.h"
#include "live/page.h"
#include "report/json.h"
#include "view/page.h"
#include "view/results.h"
#include "view/runs.h"

enum { LEAST_BYTES = 500000, DEFAULT_BYTES = 10000000, MOST_BYTES = 400000000 };

static const char help[] =
    "Usage: stallwatch view CUBE|TRACE... [OPTION]...\n"
    "Shows a run in a browser. Without -o it prints a URL, and serves until it is interrupted.\n"
    "Of several runs it shows the first, and the run times of all.\n\n"
    "  -o, --output FILE          write one HTML file that needs no server\n"
    "      --max-size SIZE        the most that this file may take; by default 10MB\n"
    "      --baseline CUBE|TRACE  compare with this run\n"
    "      --source none|parts|all\n"
    "                             how much source code is shown; by default parts in a file, and all when served\n"
    "      --source-path DIRS     where to look for source files first, with ':' between folders\n" SW_SERVER_HELP
    "  -p, --pattern PATH         also run this pattern on a trace, or all in a folder\n"
    "  -h, --help\n";

struct request {
    char **inputs; /* ends with NULL */
    const char *output, *baseline;
    struct sw_sources_opts sources;
    int64_t max_bytes;
    struct sw_server_opts server;
    struct sw_load_opts load;
    bool help, has_extent, has_server_option;
};

static struct sw_error *take_size(const char *command, int64_t *bytes)
{
    SW_TRY(sw_option_blame("--max-size", sw_parse_size(optarg, bytes)));
    return *bytes >= LEAST_BYTES && *bytes <= MOST_BYTES
               ? NULL
               : sw_cli_usage(command, "--max-size needs a size from 500kB to 400MB, not '%s'", optarg);
}

static struct sw_error *take_option(int option, char **argv, struct request *request)
{
    switch (option) {
    case 'b':
        request->baseline = optarg;
        return NULL;
    case 's':
        request->has_extent = true;
        return sw_option_choice(argv[0], "--source", "none|parts|all", &request->sources.extent);
    case 'S':
        request->sources.search_path = optarg;
        return NULL;
    case 'o':
        request->output = optarg;
        return NULL;
    case 'm':
        return take_size(argv[0], &request->max_bytes);
    case 'p':
        *SW_PUSH(request->load.pattern_paths) = optarg;
        return NULL;
    case 'h':
        request->help = true;
        return NULL;
    default:
        request->has_server_option = true;
        return sw_server_option(option, argv, &request->server);
    }
}

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"max-size", required_argument, NULL, 'm'},
                                            {"baseline", required_argument, NULL, 'b'},
                                            {"source", required_argument, NULL, 's'},
                                            {"source-path", required_argument, NULL, 'S'},
                                            SW_SERVER_OPTIONS,
                                            {"pattern", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:p:h", options, NULL)) != -1;)
        SW_TRY(take_option(option, argv, request));
    request->inputs = argv + optind;
    if (!request->has_extent)
        request->sources.extent = request->output ? SW_SOURCE_PARTS : SW_SOURCE_ALL;
    if (request->help)
        return NULL;
    if (optind == argc)
        return sw_cli_usage(argv[0], "view needs a cube or a trace");
    if (request->output && request->has_server_option)
        return sw_cli_usage(argv[0], "--port and --listen are for the server, which -o does not start");
    if (!request->output && request->max_bytes)
        return sw_cli_usage(argv[0], "--max-size needs -o");
    return NULL;
}

static struct sw_error *check_paths(const struct request *request)
{
    const char *output = request->output;
    bool is_input = output && request->baseline && sw_cli_same_file(output, request->baseline);
    for (char **input = request->inputs; output && *input; input++)
        is_input |= sw_cli_same_file(output, *input);
    if (is_input)
        return sw_error_new("%s: is an input; choose another name for the page", output);
    if (output && sw_cube_has_name(output))
        return sw_error_new("%s: is the name of a cube, and view writes HTML", output);
    SW_AUTOFREE char *folders = sw_strdup(request->sources.search_path ?: "");
    struct stat status;
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
        if (*folder && (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode)))
            return sw_error_new("%s: is in --source-path, and is no folder", folder);
    return NULL;
}

/* Everything that the command opens, so that one function can end it. */
struct session {
    struct sw_output output;
    struct sw_server *server;
    struct sw_subject subject;
    struct sw_loaded baseline;
    json_t *runs;
    struct sw_view *view;
    struct sw_view_results *results;
    char *patterns;
    struct sw_live_page *live;
};

/* Whoever passes the file on should know whose code is in it. */
static void tell_of_sources(const char *output, const json_t *paths)
{
    size_t count = json_array_size(paths);
    if (count)
        fprintf(stderr, "%s holds source code, which --source none leaves out:\n", output);
    for (size_t i = 0; i < count; i++) {
        SW_AUTOFREE char *path = sw_cube_escape(json_string_value(json_array_get(paths, i)));
        fprintf(stderr, "  %s\n", path);
    }
}

static struct sw_error *write_file(const struct request *request, struct session *session)
{
    SW_TRY(sw_view_write(session->view, (size_t)(request->max_bytes ?: DEFAULT_BYTES), session->output.file));
    SW_TRY(sw_output_commit(&session->output));
    tell_of_sources(request->output, sw_view_results_sources(session->results));
    const json_t *left_out = sw_view_left_out(session->view);
    for (size_t i = 0; i < json_array_size(left_out); i++)
        sw_cli_warn("%s: %s", request->output, json_string_value(json_array_get(left_out, i)));
    return NULL;
}

static struct sw_error *serve(struct session *session)
{
    sw_view_route(session->view, session->server);
    SW_TRY(sw_server_start(session->server));
    puts(sw_server_url(session->server));
    fflush(stdout);
    fputs("Open this URL in a browser. Ctrl-C ends the server.\n", stderr);
    sw_server_wait(session->server, -1);
    return NULL;
}

static struct sw_view_run run_of(const char *path, const struct sw_loaded *loaded)
{
    return (struct sw_view_run){path, loaded->cube, loaded->report, loaded->own_metrics};
}

static struct sw_error *provide_results(struct request *request, struct session *session)
{
    if (request->baseline)
        SW_TRY(sw_load(request->baseline, &request->load, &session->baseline));
    struct stat status;
    request->sources.recorded = stat(*request->inputs, &status) == 0 ? status.st_mtime : time(NULL);
    struct sw_view_run baseline = run_of(request->baseline, &session->baseline);
    struct sw_view_results_opts opts = {run_of(*request->inputs, &session->subject.loaded),
                                        request->baseline ? &baseline : NULL, request->sources};
    return sw_view_results_open(&opts, session->view, &session->results);
}

static struct sw_error *provide_runs(struct request *request, struct session *session)
{
    json_t *runs = json_array();
    struct sw_error *error = NULL;
    request->load.all_values = false;
    for (char **path = request->inputs; *path && !error; path++) {
        struct sw_loaded other = {0};
        if (path != request->inputs)
            error = sw_load(*path, &request->load, &other);
        if (!error)
            json_array_append_new(runs, json_pack("{s:o, s:O}", "cube", sw_json_text(*path), "report",
                                                  other.report ?: session->subject.loaded.report));
        sw_loaded_release(&other);
    }
    if (!error)
        session->runs = sw_view_runs_provide(runs, session->view);
    json_decref(runs);
    return error;
}

static struct sw_error *provide_live(const struct request *request, struct session *session)
{
    session->patterns = sw_cli_installed(SW_PATTERNS_FOLDER);
    struct sw_live_opts opts = {*request->inputs, .built_in = session->patterns,
                                .pattern_paths = request->load.pattern_paths.at,
                                .pattern_count = request->load.pattern_paths.count};
    return sw_live_page_open(&opts, session->view, session->server, &session->live);
}

static struct sw_error *run(struct request *request, struct session *session)
{
    SW_TRY(sw_viewer_check());
    SW_TRY(check_paths(request));
    SW_TRY(request->output ? sw_output_open(request->output, &session->output)
                           : sw_server_open(&request->server, &session->server));
    SW_AUTOFREE char *title = request->baseline ? sw_format("%s against %s", *request->inputs, request->baseline)
                                                : sw_strdup(*request->inputs);
    session->view = sw_view_new(title);
    if (!request->output && sw_live_is_running(*request->inputs))
        SW_TRY(provide_live(request, session));
    struct sw_error *error = sw_subject_open(*request->inputs, &request->load, &session->subject);
    if (error && !session->live)
        return error;
    if (error) { /* a job that is held has no trace yet */
        sw_cli_warn("only the live page is shown: %s", sw_error_message(error));
        sw_error_free(error);
        return serve(session);
    }
    if (session->live)
        fputs("The job is running. The live page follows it; the others show it as it is now.\n", stderr);
    SW_TRY(provide_results(request, session));
    if (request->inputs[1])
        SW_TRY(provide_runs(request, session));
    sw_subject_provide(&session->subject, session->view);
    return request->output ? write_file(request, session) : serve(session);
}

int sw_cmd_view(int argc, char **argv)
{
    struct request request = {.load = {.takes_traces = true, .all_values = true}};
    struct session session = {0};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error)
        error = run(&request, &session);
    if (session.server)
        sw_server_close(session.server);
    sw_live_page_close(session.live);
    free(session.patterns);
    sw_view_free(session.view);
    sw_view_results_close(session.results);
    json_decref(session.runs);
    sw_loaded_release(&session.baseline);
    sw_subject_close(&session.subject);
    sw_output_close(&session.output);
    sw_load_opts_release(&request.load);
    return sw_cli_finish(error);
}

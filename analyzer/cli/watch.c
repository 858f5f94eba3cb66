/* stallwatch watch */
#include <math.h>
#include <sys/stat.h>

#include "browse/values.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "live/definition.h"
#include "live/display.h"
#include "live/listing.h"
#include "live/routes.h"
#include "record/hold.h"
#include "serve/interrupt.h"
#include "view/page.h"
#include "view/view.h"

static const char help[] =
    "Usage: stallwatch watch TRACE [OPTION]...\n"
    "Measures a job while `record` writes its trace, until the job ends or Ctrl-C. It waits for one that has not\n"
    "started, and only reads, so it can come and go. Given a folder above traces, it lists their jobs.\n\n"
    "  -m, --measure METRIC[,KEY=VALUE]...   may be repeated; by default the usual ones. The keys are\n"
    "        host=GLOB process=RANKS partner=RANKS file=GLOB module=GLOB function=GLOB   to restrict it\n"
    "        clock=wall|cpu   against=PROBE[:ARGUMENT]   show=current|mean|integral   name=TEXT\n"
    "      --list                 list the metrics; needs no TRACE\n"
    "  -p, --pattern PATH         also run this Lua pattern or custom metric, or all in a folder; may be repeated\n"
    "      --format text|json|csv\n"
    "                             a table (the default), or a stream\n"
    "      --by-process           also give each process's or host's part\n"
    "      --interval TIME        between samples; by default 0.5s\n"
    "      --hang-after TIME      report ranks that are blocked for this long; by default 5s\n"
    "      --once                 print the values so far, and leave\n"
    "      --from-now             skip what the job has done so far\n"
    "      --release              let a job go that `record --hold` keeps at its start\n"
    "      --serve                also serve the live page and the HTTP interface, until Ctrl-C\n" SW_SERVER_HELP
    "      --symbol-path DIRS     where to look for binaries and debug files, separated by ':'\n"
    "  -h, --help\n\n"
    "  stallwatch watch run.sw -m mpi_latesender,process=0-3,partner=4 -m bytes_sent,against=step,show=mean\n";

#define LONGEST_PAUSE_S 0.1 /* so that keys work at once */

struct request {
    struct sw_live_opts live;
    struct sw_display display;
    struct sw_server_opts server;
    SW_VEC(char *) measurements, patterns;
    bool list, release, serve, help;
};

enum { LIST = 256, FORMAT, BY_PROCESS, INTERVAL, HANG_AFTER, ONCE, FROM_NOW, RELEASE, SERVE, SYMBOL_PATH };

static struct sw_error *take_time(char **argv, const char *option, double *seconds)
{
    int64_t ns = 0;
    struct sw_error *error = sw_parse_time(optarg, 0, &ns);
    sw_error_free(error);
    *seconds = (double)ns / 1e9;
    return error || *seconds < 1e-3 ? sw_cli_usage(argv[0], "%s needs a time from 1ms, not '%s'", option, optarg)
                                    : NULL;
}

static struct sw_error *take_option(int option, char **argv, struct request *request)
{
    switch (option) {
    case 'm':
        *SW_PUSH(request->measurements) = optarg;
        return NULL;
    case 'p':
        *SW_PUSH(request->patterns) = optarg;
        return NULL;
    case SYMBOL_PATH:
        request->live.symbol_path = optarg;
        return NULL;
    case FORMAT:
        return sw_option_choice(argv[0], "--format", "text|json|csv", &request->display.format);
    case INTERVAL:
        return take_time(argv, "--interval", &request->live.interval_s);
    case HANG_AFTER:
        return take_time(argv, "--hang-after", &request->live.hang_s);
    case SW_OPTION_PORT:
    case SW_OPTION_LISTEN:
        request->serve = true;
        return sw_server_option(option, argv, &request->server);
    default:
        request->help |= option == 'h';
        request->list |= option == LIST;
        request->release |= option == RELEASE;
        request->serve |= option == SERVE;
        request->live.from_now |= option == FROM_NOW;
        request->display.once |= option == ONCE;
        request->display.table.by_process |= option == BY_PROCESS;
        return option == '?' || option == ':' ? sw_cli_bad_option(option, argv) : NULL;
    }
}

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"measure", required_argument, NULL, 'm'},
                                            {"list", no_argument, NULL, LIST},
                                            {"pattern", required_argument, NULL, 'p'},
                                            {"format", required_argument, NULL, FORMAT},
                                            {"by-process", no_argument, NULL, BY_PROCESS},
                                            {"interval", required_argument, NULL, INTERVAL},
                                            {"hang-after", required_argument, NULL, HANG_AFTER},
                                            {"once", no_argument, NULL, ONCE},
                                            {"from-now", no_argument, NULL, FROM_NOW},
                                            {"release", no_argument, NULL, RELEASE},
                                            {"serve", no_argument, NULL, SERVE},
                                            SW_SERVER_OPTIONS,
                                            {"symbol-path", required_argument, NULL, SYMBOL_PATH},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":m:p:h", options, NULL)) != -1;)
        SW_TRY(take_option(option, argv, request));
    request->live.directory = optind < argc ? argv[optind] : "";
    request->live.pattern_paths = request->patterns.at;
    request->live.pattern_count = request->patterns.count;
    request->display.table.hides_zeros = !request->measurements.count;
    if (request->help || request->list)
        return NULL;
    if (request->serve && request->display.once)
        return sw_cli_usage(argv[0], "--once and --serve exclude each other");
    return optind == argc - 1 && *argv[optind] ? NULL : sw_cli_usage(argv[0], "watch needs one trace directory");
}

struct session {
    struct sw_live *live;
    struct sw_server *server;
    struct sw_view *view;
};

static struct sw_error *define(struct sw_live *live, const char *text)
{
    json_t *definition;
    SW_AUTOFREE char *option = sw_format("-m %s", text);
    struct sw_error *error = sw_definition_split(text, &definition) ?: sw_live_define(live, definition, &(uint32_t){0});
    json_decref(definition);
    return sw_option_blame(option, error);
}

static struct sw_error *serve(struct request *request, struct session *session)
{
    SW_TRY(sw_server_open(&request->server, &session->server));
    sw_live_route(session->live, session->server);
    struct sw_error *no_viewer = sw_viewer_check();
    if (!no_viewer) {
        session->view = sw_view_new(request->live.directory);
        sw_view_add_feature(session->view, "live");
        sw_view_route(session->view, session->server);
    }
    sw_error_free(no_viewer);
    SW_TRY(sw_server_start(session->server));
    request->display.url = sw_server_url(session->server);
    fprintf(stderr, "%s\n", request->display.url);
    return NULL;
}

static struct sw_error *step(struct request *request, struct sw_live *live, double *pause_s, bool *done)
{
    struct sw_display *display = &request->display;
    int key = sw_terminal_key(&display->terminal);
    display->table.by_process ^= key == 'p';
    display->next_draw_s = key ? 0 : display->next_draw_s;
    if ((key == 'r' || request->release) && sw_hold_is_waiting(request->live.directory))
        SW_TRY(sw_live_release(live));
    SW_TRY(sw_live_step(live, pause_s));
    sw_display_update(display, live);
    *done = key == 'q' || ferror(stdout) || (sw_live_has_ended(live) && !request->serve) ||
            (display->once && (sw_live_is_up_to_date(live) || (sw_live_is_held(live) && !request->release)));
    return NULL;
}

static struct sw_error *follow(struct request *request, struct sw_live *live)
{
    struct sw_error *error = NULL;
    sw_display_begin(&request->display);
    for (bool done = false; !done && !error;) {
        double pause_s = 0;
        sw_live_lock(live);
        error = step(request, live, &pause_s, &done);
        sw_live_unlock(live);
        done |= sw_interrupt_wait(done ? 0 : (int)ceil(fmin(pause_s, LONGEST_PAUSE_S) * 1e3));
    }
    sw_live_lock(live);
    sw_display_end(&request->display, error ? NULL : live);
    sw_live_unlock(live);
    return error;
}

static bool list_jobs(const struct request *request)
{
    json_t *jobs = sw_live_list_jobs(request->live.directory);
    bool any = json_array_size(jobs);
    if (any)
        sw_display_jobs(request->display.format, jobs);
    json_decref(jobs);
    return any;
}

static struct sw_error *run(struct request *request, struct session *session)
{
    struct stat status;
    if (stat(request->live.directory, &status) == 0 && !S_ISDIR(status.st_mode))
        return sw_error_new("%s: is no trace directory; watch follows what `record` writes", request->live.directory);
    if (!request->list && list_jobs(request))
        return NULL;
    request->live.sampled = sw_display_sample;
    request->live.context = &request->display;
    SW_TRY(sw_live_new(&request->live, &session->live));
    if (request->list) {
        json_t *quantities = sw_live_quantities(session->live);
        sw_display_metrics(request->display.format, json_object_get(quantities, "metrics"));
        json_decref(quantities);
        return NULL;
    }
    SW_EACH (text, request->measurements)
        SW_TRY(define(session->live, *text));
    if (!request->measurements.count)
        sw_live_define_usual(session->live, request->display.format == SW_LIVE_TEXT);
    SW_TRY(request->serve ? serve(request, session) : sw_interrupt_catch());
    return follow(request, session->live);
}

int sw_cmd_watch(int argc, char **argv)
{
    SW_AUTOFREE char *built_in = sw_cli_installed(SW_PATTERNS_FOLDER);
    struct request request = {.live.built_in = built_in};
    struct session session = {0};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error)
        error = run(&request, &session);
    if (session.server)
        sw_server_close(session.server);
    sw_view_free(session.view);
    sw_live_free(session.live);
    SW_FREE(request.measurements.at, request.patterns.at);
    return sw_cli_finish(error);
}

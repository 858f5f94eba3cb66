/* The routes of `view` and `watch`. Each line of an input is a request: METHOD PATH?QUERY BODY. It goes straight to
 * the server's tables, and the server is never started. A line "-m TEXT" is a measurement as `watch` takes it. */
#include "cli/cli.h"
#include "cli/subject.h"
#include "fuzz.h"
#include "live/routes.h"
#include "serve/door.h"
#include "serve/request.h"
#include "serve/stream.h"
#include "view/results.h"

#define TRACE "run.sw"

enum { MOST_REQUESTS = 8 };

static struct {
    struct sw_load_opts loading;
    struct sw_subject subject;
    struct sw_view *view;
    struct sw_view_results *results;
    struct sw_live *live;
    char *patterns;
    struct sw_server *server;
} site = {{.takes_traces = true, .all_values = true}};

static struct sw_error *open_site(void)
{
    SW_TRY(sw_server_open(NULL, &site.server));
    SW_TRY(sw_subject_open(TRACE, &site.loading, &site.subject));
    const struct sw_loaded *loaded = &site.subject.loaded;
    struct sw_view_run run = {TRACE, loaded->cube, loaded->report, loaded->own_metrics};
    site.view = sw_view_new(TRACE);
    SW_TRY(sw_view_results_open(&(struct sw_view_results_opts){run, &run, {SW_SOURCE_ALL}}, site.view, &site.results));
    sw_subject_provide(&site.subject, site.view);
    sw_view_route(site.view, site.server);
    site.patterns = sw_cli_installed(SW_PATTERNS_FOLDER);
    SW_TRY(sw_live_new(&(struct sw_live_opts){TRACE, .built_in = site.patterns}, &site.live));
    sw_live_define_usual(site.live, false);
    sw_live_route(site.live, site.server);
    for (double pause_s; !sw_live_has_ended(site.live);)
        SW_TRY(sw_live_step(site.live, &pause_s));
    return NULL;
}

static void take_query(struct sw_request *request, char *query)
{
    for (char *value; (value = strsep(&query, "&"));) {
        const char *name = strsep(&value, "=");
        *SW_PUSH(request->parameters) = (struct sw_parameter){sw_strdup(name), sw_strdup(value ?: "")};
    }
}

static void read_stream(struct sw_request *request)
{
    static const atomic_bool closing;
    char start[64];
    struct sw_stream *stream = sw_stream_create(request->source, &closing);
    request->source = (struct sw_stream_source){0};
    sw_stream_read(stream, start, sizeof start);
    sw_stream_destroy(stream);
}

/* Or the list would soon be full. */
static void undo_post(const struct sw_request *request)
{
    json_t *reply = json_loadb(request->bytes, request->size, 0, NULL);
    uint32_t id = (uint32_t)json_integer_value(json_object_get(reply, "id"));
    fuzz_require(sw_live_has(site.live, id), "a new measurement has an id");
    sw_live_delete(site.live, id);
    json_decref(reply);
}

static void send_request(char *line)
{
    static const struct sw_door door = {-1, false, "0123456789abcdef0123456789abcdef", "node"};
    char *method = strsep(&line, " "), *query = strsep(&line, " "), *path = strsep(&query, "?");
    (void)(sw_door_knows_host(&door, path) || sw_door_knows_token(&door, path));
    struct sw_request *request = SW_NEW(struct sw_request);
    take_query(request, query);
    request->body.at = sw_strdup(line ?: "");
    request->body.count = strlen(request->body.at);
    struct sw_error *error = sw_server_dispatch(site.server, method, path ?: "", request);
    if (error)
        sw_reply_error(request, error);
    fuzz_require(request->status < 500, "the server is not at fault");
    if (request->source.next)
        read_stream(request);
    if (request->status == 201)
        undo_post(request);
    sw_request_destroy(request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_begin(data, size);
    if (!site.server) {
        FUZZ_RUN("convert", FUZZ_CORPUS "/text/mixed.txt", TRACE);
        fuzz_require(!open_site(), "the sample run can be shown");
    }
    struct fuzz_span rest = {data, size}, line;
    for (unsigned i = 0; i < MOST_REQUESTS && fuzz_split(&rest, "\n", &line); i++) {
        SW_AUTOFREE char *text = sw_format("%.*s", (int)line.size, (const char *)line.at);
        if (strncmp(text, "-m ", 3) == 0)
            fuzz_measure(site.live, TRACE, text + 3);
        else
            send_request(text);
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint8_t *body = memchr(data, '{', size);
    if (!body || seed % 2)
        return fuzz_mutate_text(data, size, room, seed);
    size_t kept = (size_t)(body - data);
    return kept + fuzz_mutate_json(body, size - kept, room - kept, seed);
}

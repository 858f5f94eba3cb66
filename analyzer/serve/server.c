/* The one file that knows libmicrohttpd. Each connection has a thread, so a slow handler or a stream holds up no
 * other table of routes. */
#include "serve/serve.h"

#include "serve/interrupt.h"

bool sw_server_wait(struct sw_server *server, int timeout_ms)
{
    (void)server;
    return sw_interrupt_wait(timeout_ms);
}

#ifdef SW_HAVE_MICROHTTPD

#include <microhttpd.h>
#include <pthread.h>
#include <unistd.h>

#include "serve/door.h"
#include "serve/request.h"
#include "serve/stream.h"

#if MHD_VERSION < 0x00097002
typedef int verdict;
#else
typedef enum MHD_Result verdict;
#endif

enum { CONNECTIONS_MAX = 128, IDLE_SECONDS = 120, STREAM_BLOCK = 16384, FAREWELL_MS = 500 };

static const char *const safe_headers[][2] = {
    {"Content-Security-Policy", "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' "
                                "'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self' data: blob:; "
                                "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

struct table {
    const struct sw_route *routes;
    size_t count;
    void *context;
    pthread_mutex_t lock;
    struct table *next;
};

struct sw_server {
    struct sw_door door;
    struct table *tables;
    struct MHD_Daemon *daemon;
    atomic_bool closing;
    atomic_uint open_requests;
};

struct sw_error *sw_server_open(const struct sw_server_opts *opts, struct sw_server **out)
{
    struct sw_server *server = SW_NEW(struct sw_server);
    struct sw_error *error = sw_door_open(opts ? opts : &(struct sw_server_opts){0}, &server->door);
    if (error)
        sw_server_close(server);
    *out = error ? NULL : server;
    return error;
}

void sw_server_route(struct sw_server *server, const struct sw_route *routes, size_t count, void *context)
{
    struct table **last = &server->tables;
    while (*last)
        last = &(*last)->next;
    *last = SW_NEW(struct table);
    **last = (struct table){routes, count, context, PTHREAD_MUTEX_INITIALIZER};
}

const char *sw_server_url(const struct sw_server *server) { return server->door.url; }

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static verdict keep_parameter(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    struct sw_request *request = context;
    *SW_PUSH(request->parameters) = (struct sw_parameter){sw_strdup(name), sw_strdup(value ? value : "")};
    return MHD_YES;
}

static struct sw_error *admit(struct sw_server *server, struct MHD_Connection *connection, struct sw_request *request)
{
    static const char bearer[] = "Bearer ";
    if (!sw_door_knows_host(&server->door, header(connection, "Host")))
        return sw_request_fail(request, 403, "the Host header does not name this server");
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, keep_parameter, request);
    const char *token = header(connection, "Authorization");
    token = token && !strncasecmp(token, bearer, strlen(bearer)) ? token + strlen(bearer)
                                                                 : sw_request_text(request, "token");
    if (!sw_door_knows_token(&server->door, token))
        return sw_request_fail(request, 403, "the token is missing or wrong; use the whole URL that was printed");
    const char *length = header(connection, "Content-Length");
    if (length && strtoull(length, NULL, 10) > SW_SERVER_BODY_MAX)
        return sw_request_fail(request, 413, "the request's body is longer than %d bytes", SW_SERVER_BODY_MAX);
    return NULL;
}

/* What follows the fixed part of the route's path, or NULL if the path is another. */
static const char *match(const struct sw_route *route, const char *path)
{
    size_t fixed = strcspn(route->path, "*");
    return !strncmp(route->path, path, fixed) && !route->path[fixed] == !path[fixed] ? path + fixed : NULL;
}

struct sw_error *sw_server_dispatch(struct sw_server *server, const char *method, const char *path,
                                    struct sw_request *request)
{
    bool known = false;
    for (struct table *table = server->tables; table; table = table->next)
        for (const struct sw_route *route = table->routes; route < table->routes + table->count; route++) {
            request->rest = match(route, path);
            known |= request->rest != NULL;
            if (!request->rest || strcmp(route->method, method) != 0)
                continue;
            pthread_mutex_lock(&table->lock);
            struct sw_error *error = route->handle(table->context, request);
            pthread_mutex_unlock(&table->lock);
            return error;
        }
    return known ? sw_request_fail(request, 405, "%s does not take %s", path, method)
                 : sw_request_fail(request, 404, "there is nothing at %s", path);
}

static ssize_t read_stream(void *stream, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    size = sw_stream_read(stream, buffer, size);
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

static void end_stream(void *stream) { sw_stream_destroy(stream); }

static verdict respond(struct sw_server *server, struct MHD_Connection *connection, struct sw_request *request,
                       struct sw_error *error)
{
    if (error)
        sw_reply_error(request, error);
    struct MHD_Response *response;
    if (request->source.next) {
        struct sw_stream *stream = sw_stream_create(request->source, &server->closing);
        request->source = (struct sw_stream_source){0};
        response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, stream, end_stream);
        if (!response)
            sw_stream_destroy(stream);
    } else {
        response = MHD_create_response_from_buffer(request->size, (void *)request->bytes, MHD_RESPMEM_PERSISTENT);
    }
    if (!response)
        return MHD_NO;
    if (request->type)
        MHD_add_response_header(response, "Content-Type", request->type);
    for (size_t i = 0; i < SW_COUNT(safe_headers); i++)
        MHD_add_response_header(response, safe_headers[i][0], safe_headers[i][1]);
    verdict queued = MHD_queue_response(connection, request->status ?: request->type ? 200 : 204, response);
    MHD_destroy_response(response);
    return queued;
}

/* Called once for the headers, then for each part of the body, then once more. */
static verdict on_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                          const char *version, const char *part, size_t *part_size, void **state)
{
    (void)version;
    struct sw_server *server = context;
    struct sw_request *request = *state;
    if (!request) {
        *state = request = SW_NEW(struct sw_request);
        server->open_requests++;
        struct sw_error *error = admit(server, connection, request);
        return error ? respond(server, connection, request, error) : MHD_YES;
    }
    if (!*part_size)
        return respond(server, connection, request, sw_server_dispatch(server, method, path, request));
    size_t size = request->body.count + *part_size;
    if (size > SW_SERVER_BODY_MAX) /* it gave no length, and no answer can be sent in the middle of it */
        return MHD_NO;
    SW_RESERVE(request->body, size + 1);
    memcpy(request->body.at + request->body.count, part, *part_size);
    request->body.at[request->body.count = size] = '\0';
    *part_size = 0;
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    struct sw_server *server = context;
    server->open_requests -= *state != NULL;
    sw_request_destroy(*state);
    *state = NULL;
}

struct sw_error *sw_server_start(struct sw_server *server)
{
    SW_TRY(sw_interrupt_catch());
    server->daemon = MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
                                      NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, server->door.socket,
                                      MHD_OPTION_NOTIFY_COMPLETED, on_completed, server, MHD_OPTION_CONNECTION_LIMIT,
                                      CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return sw_error_new("cannot start the HTTP server on %s", server->door.address);
    server->door.socket = -1;
    return NULL;
}

void sw_server_close(struct sw_server *server)
{
    if (!server)
        return;
    server->closing = true;
    /* Streams get the time to send their last events. */
    for (unsigned waited_ms = 0; server->open_requests && waited_ms < FAREWELL_MS; waited_ms++)
        usleep(1000);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    sw_interrupt_release();
    for (struct table *table = server->tables, *next; table; table = next) {
        next = table->next;
        free(table);
    }
    sw_door_close(&server->door);
    free(server);
}

#else

struct sw_error *sw_server_start(struct sw_server *server)
{
    (void)server;
    return sw_error_new("this stallwatch was built without its HTTP server; install libmicrohttpd-dev and build again");
}

struct sw_error *sw_server_open(const struct sw_server_opts *opts, struct sw_server **out)
{
    (void)opts;
    return sw_server_start(*out = NULL);
}

void sw_server_route(struct sw_server *server, const struct sw_route *routes, size_t count, void *context)
{
    (void)server, (void)routes, (void)count, (void)context;
}

const char *sw_server_url(const struct sw_server *server)
{
    (void)server;
    return "";
}

void sw_server_close(struct sw_server *server) { (void)server; }

#endif

/* A request and its reply, apart from the library that carries them. */
#ifndef SW_SERVE_REQUEST_H
#define SW_SERVE_REQUEST_H

#include "serve/serve.h"

struct sw_parameter {
    char *name, *value;
};

struct sw_request {
    const char *rest;
    SW_VEC(struct sw_parameter) parameters;
    SW_VEC(char) body;
    json_t *parsed_body;

    unsigned status; /* 0: the usual one */
    const char *type;
    const void *bytes;
    size_t size;
    void *owned;
    struct sw_stream_source source;
};

/* Hands a request that was let in to the handler of its route. Only in a build with the server. */
struct sw_error *sw_server_dispatch(struct sw_server *server, const char *method, const char *path,
                                    struct sw_request *request);
/* Replaces any reply with the error, and frees that. */
void sw_reply_error(struct sw_request *request, struct sw_error *error);
void sw_request_destroy(struct sw_request *request);

#endif

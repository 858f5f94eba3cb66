/* What the replay hands to patterns. docs/writing-patterns.md explains each field.
 *
 * The build also preprocesses this file with SW_FOR_LUA, and the Lua host takes its record types from the
 * result: so one field a declaration, and only types that Lua sees as plain numbers and booleans.
 * Times are nanoseconds from the start of the trace. */
#ifndef SW_REPLAY_SITUATIONS_H
#define SW_REPLAY_SITUATIONS_H

#ifdef SW_FOR_LUA
#define SW_SITE SW_SITE_FIELDS
#define SW_CODED(name) _##name
#else
#include <stdbool.h>
#include <stdint.h>
#define SW_SITE struct sw_site site
/* A field that Lua sees through a getter: a number as its name, an absent site as nil. */
#define SW_CODED(name) name
#endif

/* A moment inside a call. `path` is a slot of the location and `node` one of the cube. */
#define SW_SITE_FIELDS                                                                                                 \
    double enter_ns;                                                                                                   \
    double leave_ns;                                                                                                   \
    double time_ns;                                                                                                    \
    int32_t location; /* -1: there is no such site */                                                                  \
    int32_t rank;                                                                                                      \
    int32_t path;                                                                                                      \
    int32_t SW_CODED(node)

struct sw_site {
    SW_SITE_FIELDS;
};

struct sw_raw {
    SW_SITE;
    double size;
    double aux;
    int32_t SW_CODED(kind);
    int32_t SW_CODED(op);
    int32_t request;
    int32_t comm;
    int32_t peer;
    int32_t tag;
};

struct sw_message {
    SW_SITE;
    struct sw_site SW_CODED(send);
    double bytes;
    double initiatives;
    int32_t comm;
    int32_t peer;
    int32_t peer_rank;
    int32_t tag;
    double count; /* 1, but in a sum of sifted messages */
};

struct sw_completion {
    SW_SITE;
    struct sw_site SW_CODED(last_send);
    struct sw_site SW_CODED(last_receive);
    double last_send_bytes;
    double last_receive_bytes;
    double initiatives;
    int32_t last_send_peer;
    bool overtakes;
};

struct sw_meeting {
    SW_SITE;
    struct sw_site SW_CODED(last);
    struct sw_site SW_CODED(awaited);
    struct sw_site SW_CODED(first_out);
    double end_ns;
    double first_end_ns;
    double first_dependent_end_ns;
    double last_access_ns;
    double last_message_ns;
    double sent;
    double received;
    int32_t SW_CODED(op);
    int32_t comm;
    int32_t comm_size;
    int32_t active_partners;
    bool is_root;
    bool blocking;
    bool complete;
};

struct sw_rma {
    SW_SITE;
    struct sw_site SW_CODED(last_post);
    struct sw_site SW_CODED(last_complete);
    struct sw_site SW_CODED(last_release);
    double last_access_ns;
    double sent;
    double received;
    int32_t SW_CODED(kind);
    int32_t SW_CODED(op);
    int32_t comm;
    int32_t peer;
    int32_t partners;
    int32_t active_partners;
};

struct sw_file_access {
    SW_SITE;
    double bytes;
    int32_t SW_CODED(op);
    int32_t SW_CODED(file);
};

struct sw_sync {
    SW_SITE;
    struct sw_site SW_CODED(partner);
    double alone_since_ns;
    double first_end_ns; /* this and `comm` are for sw_wait */
    int32_t comm;
    int32_t SW_CODED(kind);
    int32_t SW_CODED(op);
};

/* A run of failed polls. */
struct sw_visits {
    SW_SITE;
    double visits;
    double inside_ns;
};

enum { SW_MARK_VALUES = 8 };

/* A hit of a probe in the program. Lua always gets a copy. */
struct sw_hit {
    SW_SITE;
    const char *SW_CODED(name);
    double SW_CODED(values)[SW_MARK_VALUES];
    int32_t SW_CODED(count);
};

/* The parts of a parallel region's own time. */
enum sw_phase { SW_PHASE_BODY, SW_PHASE_FORK, SW_PHASE_JOIN };

struct sw_profile {
    SW_SITE;
    double visits;
    double inside_ns;
    double off_cpu_ns;
    double samples;
    int32_t SW_CODED(phase);
    int32_t line;
};

/* The name after `on_`, and the record. */
#define SW_SITUATIONS(X)                                                                                               \
    X(event, raw)                                                                                                      \
    X(call, site)                                                                                                      \
    X(send, message)                                                                                                   \
    X(receive, message)                                                                                                \
    X(probe, message)                                                                                                  \
    X(completion, completion)                                                                                          \
    X(polls, visits)                                                                                                   \
    X(collective, meeting)                                                                                             \
    X(rma, rma)                                                                                                        \
    X(io, file_access)                                                                                                 \
    X(sync, sync)                                                                                                      \
    X(mark, hit)                                                                                                       \
    X(profile, profile)

#define SW_SITUATION_NUMBER(name, type) SW_ON_##name,
enum sw_situation { SW_SITUATIONS(SW_SITUATION_NUMBER) SW_SITUATION_END };

enum { SW_BATCH_CAPACITY = 1024 };

/* Situations of one location, in its order. Marks share a batch with no other kind. */
#define SW_SITUATION_ARRAY(name, type) struct sw_##type on_##name[SW_BATCH_CAPACITY];
struct sw_batch {
    int32_t location;
    int32_t count;
    int32_t present; /* a bit for each kind that it has */
    int32_t counts[SW_SITUATION_END];
    uint16_t order[SW_BATCH_CAPACITY]; /* the kind of each */
    SW_SITUATIONS(SW_SITUATION_ARRAY)
};

enum { SW_WHOLE_TEAM = -2 };

/* What patterns hand back: a location lost `ns` in a call, until the cause happened. */
struct sw_wait {
    struct sw_site call;
    struct sw_site cause;
    double ns;
    double first_end_ns; /* of a collective's members that take part, or INFINITY */
    int32_t comm;        /* all of whose members this wait brings together; SW_WHOLE_TEAM for threads; or -1 */
    int32_t metric;
};

#endif

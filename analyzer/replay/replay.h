/* Replays a trace in bounded memory and hands matched situations to a sink.
 *
 * Workers own processes and advance in rounds, each a window of time. Nothing that a sink sees of a location
 * depends on the number of workers. */
#ifndef SW_REPLAY_REPLAY_H
#define SW_REPLAY_REPLAY_H

#include "browse/roster.h"
#include "crew/office.h"
#include "replay/situations.h"
#include "symbols/calltree.h"

struct sw_replay;

struct sw_flow {
    uint64_t messages[2]; /* without data, and with */
    double bytes;
};

/* A call path, or a gap between two, that a location has been in. */
struct sw_slot {
    double time_ns, visits, stays; /* a stay lasts until the next entry or exit */
    uint32_t node;                 /* of the cube, that gets its values; for a gap SW_NONE until it is named */
    uint32_t above;                /* that node's parent */
    /* The last two slots entered after this one, the regions in which that was, and the gaps before them. */
    uint32_t next[2], next_within[2], next_gap[2];
    bool is_call; /* of a library that makes the program wait, or a sleep; it is replayed in one piece */
    bool is_overhead, is_network;
    bool has_polled;         /* failed polls have been delivered */
    bool is_outside;         /* for calls that begin outside the window: their time in it counts, and nothing else */
    bool has_gaps, ends_gap; /* the root and OpenMP constructs are no functions, so a call in them ends a gap */
    uint8_t paradigm, role;
    uint8_t level;                 /* of a call between threads: in how many parallel regions it lies */
    uint8_t phase;                 /* an sw_phase */
    uint32_t name;                 /* the node that names it; differs only for a gap in a trace without stacks */
    uint32_t within, from, to;     /* a gap's slots */
    struct sw_flow sent, received; /* the messages that were sifted out */

    /* After the last event, samples split a slot into parts, which are slots too. */
    uint32_t first_part, parts;
    double samples, off_cpu_ns;
    double time_share, delay_share; /* a part's, of the whole */
    const char *file;               /* where a part's samples were */
    uint32_t line;
};

/* A counter's increase at a node of the cube. `counter` is the process's id. */
struct sw_count {
    uint32_t node, counter;
    double value;
};

enum sw_handover_kind {
    SW_HANDOVER_FORK,  /* the location forks a team, */
    SW_HANDOVER_JOIN,  /* or has joined it */
    SW_HANDOVER_START, /* it begins to run, or to work in a team, because of the site `from` */
};

struct sw_handover {
    enum sw_handover_kind kind;
    struct sw_site site, from;
};

enum sw_dependency_kind { SW_DEPENDENCY_RECEIVE, SW_DEPENDENCY_ARRIVE, SW_DEPENDENCY_DEPART };

/* The receipt of a message, or a member's arrival at a collective or its departure. */
struct sw_dependency {
    double work_ns; /* the location's time before the call, outside MPI and SHMEM */
    double leave_ns;
    uint64_t number; /* of the collective, or of the send among its location's */
    uint32_t sends;  /* how many the location has begun up to the call's end; such numbers wrap around */
    uint32_t comm;
    int32_t partner; /* the location that it needs, or -1 for all members */
    uint32_t kind;
};

struct sw_send {
    double ns;        /* at first as `work_ns` above */
    uint32_t to;      /* a member, or SW_NONE */
    uint32_t sleeper; /* 0, for the sink to use */
};

/* The location was in the slot (SW_NONE: its events are lost) from the previous segment's end to this one's. */
struct sw_segment {
    double end_ns;
    uint32_t slot;
};

/* What a sink may see of a location. It takes the first four lists away as it uses them. */
struct sw_timeline {
    SW_VEC(struct sw_segment) segments;
    SW_VEC(struct sw_handover) handovers;
    SW_VEC(struct sw_dependency) dependencies;
    SW_VEC(struct sw_send) sends;
    uint32_t sure_sends; /* how many of all its sends come before any dependency that is still to be listed */
    SW_VEC(struct sw_slot) slots;
    SW_VEC(struct sw_count) counts; /* after the last event */
    int32_t master;                 /* for an OpenMP worker, the location whose outermost teams it serves; else -1 */
    uint32_t workers;               /* how many have this one as their master */
    bool may_hold_locks;            /* it has calls of OpenMP, POSIX threads or SHMEM */
    bool returns;                   /* it is a thread that was seen to end by itself */
    double start_ns, end_ns;
    double network_ns;             /* in MPI and SHMEM calls so far */
    struct sw_site init, finalize; /* once delivered; init.time_ns is when the first process left MPI_Init */
};

struct sw_sink {
    void *context;
    unsigned wanted; /* 1 << sw_situation for each kind of situation */
    /* On the thread of the worker that owns the location. */
    struct sw_error *(*batch)(void *context, unsigned worker, const struct sw_batch *batch);
    /* Optional, once in each process. While no batch is delivered and no timeline changes; all calls that end before
     * `settled_ns` have been delivered, and any other that begins before it has been held for long. The last round has
     * INFINITY. */
    struct sw_error *(*round)(void *context, double settled_ns);
    bool segments; /* whether to keep those four lists, and name gaps before each call of `round` */
    /* Optional, both or neither, on each worker. `post` runs beside `round`, and may touch only its locations'
     * hand-overs. `follow` comes next, before any timeline changes. After the last round, `post` comes once more. */
    struct sw_error *(*post)(void *context, unsigned worker, double settled_ns);
    void (*follow)(void *context, unsigned worker);
    /* Optional. With it, messages are sifted: batches hold a completion only if a partner began after the call or its
     * slot has had failed polls, and a receive only if it was sent before such a late send of an earlier call. All
     * other sends and receives come with the profiles, summed by slot. This is told of all sends, in any order. */
    void (*sent)(void *context, int32_t location, int32_t peer_rank, double bytes, uint32_t count);
};

struct sw_replay_opts {
    unsigned workers;
    size_t round_events;                           /* 0: the default */
    void (*progress)(void *context, double share); /* optional */
    void *progress_context;
    struct sw_crew *crew; /* or NULL. It has opened the trace together, and each of its processes is one worker */
};

struct sw_replay_counts {
    uint64_t messages, unmatched_sends, unmatched_receives;
    uint64_t collectives, unmatched_collectives; /* calls, not instances */
    uint64_t open_calls, open_requests, damaged_chunks, lost_events;
};

/* The tree has been built in the cube, and gains the gaps. */
struct sw_replay *sw_replay_new(const struct sw_roster *roster, struct sw_calltree *tree, const struct sw_cube *cube,
                                const struct sw_replay_opts *opts);
void sw_replay_free(struct sw_replay *replay);

unsigned sw_replay_workers(const struct sw_replay *replay);
const struct sw_roster *sw_replay_roster(const struct sw_replay *replay);
const struct sw_cube *sw_replay_cube(const struct sw_replay *replay);
struct sw_crew *sw_replay_crew(const struct sw_replay *replay);
/* A sink may open ports of its own. */
struct sw_office *sw_replay_office(const struct sw_replay *replay);
unsigned sw_replay_owner(const struct sw_replay *replay, size_t location);
/* Whether that worker is in this process. If not, the location's timeline stays empty. */
bool sw_replay_has(const struct sw_replay *replay, size_t location);
bool sw_replay_has_member(const struct sw_replay *replay, size_t member);
struct sw_timeline *sw_replay_timeline(struct sw_replay *replay, size_t location);

/* Once for each replay. Profiles come last. A crew's processes all get the same error, and the counts of all. */
struct sw_error *sw_replay_run(struct sw_replay *replay, const struct sw_sink *sink, struct sw_replay_counts *counts);

#endif

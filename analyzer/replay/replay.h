/* Replays a trace in bounded memory and hands matched situations to a sink.
 *
 * Workers own processes and advance in rounds, each a window of time. Nothing that a sink sees of a location
 * depends on the number of workers. */
#ifndef SW_REPLAY_REPLAY_H
#define SW_REPLAY_REPLAY_H

#include "replay/roster.h"
#include "replay/situations.h"
#include "symbols/calltree.h"

struct sw_replay;

/* A call path, or a gap between two, that a location has been in. */
struct sw_slot {
    double time_ns, visits;
    uint32_t node;                 /* of the cube, that gets its values; for a gap SW_NONE until it is named */
    uint32_t name;                 /* the node that names it; differs only for a gap in a trace without stacks */
    uint32_t within, from, to;     /* a gap's slots */
    uint32_t next[2], next_gap[2]; /* the last two slots entered after this one, and the gaps before them */
    bool is_call;                  /* of a library that makes the program wait; it is replayed in one piece */
    bool is_overhead;
    bool is_program; /* the root, which is no function */
};

/* The location was in the slot (SW_NONE: its events are lost) from the previous segment's end to this one's. */
struct sw_segment {
    double end_ns;
    uint32_t slot;
};

/* What a sink may see of a location. It takes segments away as it uses them. */
struct sw_timeline {
    SW_VEC(struct sw_slot) slots;
    SW_VEC(struct sw_segment) segments;
    double start_ns, end_ns;
    struct sw_site init, finalize; /* once delivered; init.time_ns is when the first process left MPI_Init */
};

struct sw_sink {
    void *context;
    unsigned wanted; /* 1 << sw_situation for each kind of situation */
    /* On the thread of the worker that owns the location. */
    struct sw_error *(*batch)(void *context, unsigned worker, const struct sw_batch *batch);
    /* Optional. While no batch is delivered and no timeline changes; all calls that end before `settled_ns` have been
     * delivered, and any other that begins before it has been held for long. The last round has INFINITY. */
    struct sw_error *(*round)(void *context, double settled_ns);
    bool segments; /* whether to keep them, and name gaps before each call of `round` */
};

struct sw_replay_opts {
    unsigned workers;
    size_t round_events;                           /* 0: the default */
    void (*progress)(void *context, double share); /* optional */
    void *progress_context;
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
struct sw_timeline *sw_replay_timeline(struct sw_replay *replay, size_t location);

/* Once for each replay. Profiles come last. */
struct sw_error *sw_replay_run(struct sw_replay *replay, const struct sw_sink *sink, struct sw_replay_counts *counts);

#endif

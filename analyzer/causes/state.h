/* What the steps of the search for causes share.
 *
 * A wait and its cause form a link, of which each of the two locations keeps its own half. So each location is followed
 * by its own worker. For a round's waits, the workers
 *   1. post those that are due to the workers of their causes (sw_causes_post),
 *   2. take each location through its own and its caused waits, and post what the waiters did (sw_causes_follow),
 *   3. compare that with what the causes did, and spill the halves (sw_causes_post again). */
#ifndef SW_CAUSES_STATE_H
#define SW_CAUSES_STATE_H

#include "causes/causes.h"
#include "causes/spill.h"
#include "causes/track.h"
#include "crew/office.h"

/* In place of a metric: not a wait, but the entry of MPI_Finalize, or SW_HANDOVER less an sw_handover_kind. */
enum { SW_FINALIZE = -1, SW_HANDOVER = -2 };

/* A wait, and when its cause happened. */
struct sw_due {
    struct sw_wait wait;
    double time_ns;
    uint32_t ticket; /* its place among those that the waiter's worker posted to the cause's in this round */
    uint8_t level;   /* as in sw_company */
    bool aside;
};

/* What the waiter did since it last synchronised with the cause. */
struct sw_side {
    double in_teams_ns;
    uint32_t ticket, node;
    uint32_t first, count; /* of the activities that are posted with it */
    uint32_t receipt;      /* what the waiter's worker wants the sw_split marked with */
    bool uncovered;
};

struct sw_activity {
    uint32_t name, node; /* as in sw_slot */
    double ns;
};

/* The part of a wait that is due to the cause's own waits. */
struct sw_split {
    double indirect_ns;
    uint32_t receipt;
};

struct sw_share {
    uint32_t slot;
    float ns;
};

enum sw_half_kind {
    SW_HALF_WAITER,
    SW_HALF_CAUSE,
    SW_HALF_END, /* where a critical path that ends on this location would end; only the stretch is set */
};

struct sw_half {
    uint8_t kind;
    bool aside, uncovered;
    uint32_t metric; /* SW_NONE where a thread starts: only the critical path passes there */
    double ns, enter_ns;
    union {
        struct {
            double own_ns;   /* the part of the wait that no other in the call covers */
            double until_ns; /* when it ended */
            uint32_t tab;
            uint32_t cause, ticket; /* a location, or SW_NONE */
        } waiter;
        struct {
            double start_ns;    /* of the call since which it fell behind */
            double waits_ns;    /* its own waits in that time */
            double wait_weight; /* the share of them that this holds */
            uint32_t node;      /* the waiter's */
            uint32_t place;     /* among all that were posted to its worker in the round; SW_NONE for idle threads */
            uint32_t first_delay, delays;    /* shares: how much longer than the waiter it was in each slot */
            uint32_t first_stretch, stretch; /* shares: what it did since its last wait or link */
        } cause;
    };
};

/* A location's halves of one round, in its order. */
struct sw_lane {
    uint32_t location, first, end, unused;
};

/* What a worker spills for a round. */
struct sw_page {
    SW_VEC(uint32_t) first_places; /* by posting worker, and one more */
    SW_VEC(struct sw_lane) lanes;
    SW_VEC(struct sw_half) halves;
    SW_VEC(struct sw_share) shares;
};

/* A location's waits of one metric in one slot. */
struct sw_tab {
    uint32_t slot, metric;
    uint32_t class; /* in the backward pass */
    double ns, parts[SW_PART_OF_WAIT_END - SW_PART_DIRECT];
};

static inline double *sw_tab_part(struct sw_tab *tab, enum sw_part part) { return &tab->parts[part - SW_PART_DIRECT]; }

struct sw_turn {
    double time_ns, enter_ns; /* the latter of the location's own call */
    const struct sw_due *due;
    uint32_t place; /* as in sw_half; SW_NONE for its own wait */
};

struct sw_follower {
    struct sw_track track;
    SW_VEC(struct sw_turn) turns; /* of this round */
    SW_VEC(struct sw_tab) tabs;
    struct sw_map tab_numbers; /* by slot and metric: index + 1 */
    bool started, ending, ended, finalized;
    double end_ns;
};

struct sw_balance {
    double unmet_ns;  /* of the waiter, that the cause's time has not been set against yet */
    double net_ns;    /* the cause's time less the waiter's */
    double excess_ns; /* the same over only those gaps in which the cause took longer */
};

struct sw_deed {
    uint32_t slot;
    struct sw_activity activity;
};

/* What the cause did, until the waiter's side is there. */
struct sw_draft {
    struct sw_waited waited;
    uint32_t half, first, count; /* of the deeds */
    bool same_process;
    bool shares_nodes; /* a deed has a name of its own in its node */
};

struct sw_receipt {
    struct sw_follower *follower;
    uint32_t tab;
    double ns, indirect_ns;
};

/* One worker's part. */
struct sw_sleuth {
    _Alignas(128) struct sw_causes *causes;
    SW_VEC(uint32_t) locations;
    struct sw_port *dues, *sides, *activities, *splits;
    SW_VEC(struct sw_due) pending, due;
    double settled_ns, forgotten_ns; /* as of the last post; the tracks have passed the latter for good */
    double followed_ns;              /* as of the post before */
    bool has_idle;

    struct sw_page page;
    SW_VEC(struct sw_draft) drafts; /* by place */
    SW_VEC(struct sw_deed) deeds;
    SW_VEC(struct sw_receipt) receipts;
    struct sw_spill spill;

    /* Scratch. */
    SW_VEC(struct sw_turn) turns;
    struct sw_slate slate;
    SW_VEC(struct sw_balance) balances; /* by node; all zero between uses */
};

struct sw_causes {
    struct sw_replay *replay;
    const struct sw_roster *roster;
    const struct sw_cube *cube;
    struct sw_crew *crew;
    const struct sw_wait_kind *kinds;
    uint32_t idle_metric;          /* or SW_NONE */
    struct sw_follower *followers; /* by location; only this process's are used */
    struct sw_sleuth *sleuths;     /* by worker, likewise */
    unsigned workers;
    struct sw_spill_file file;
    sw_cover_fn *covers;
    const void *cover_context;
    sw_path_fn *take_path;
    void *path_context;
};

/* The share of the cause's excess that a wait of that length is blamed on. */
static inline double sw_blamed_share(const struct sw_causes *causes, const struct sw_half *half, double ns,
                                     double excess_ns)
{
    return causes->kinds[half->metric].between_two ? SW_MIN(ns / excess_ns, 1) : ns / excess_ns;
}

static inline double sw_excess_ns(const struct sw_half *half, const struct sw_share *shares)
{
    double excess_ns = half->cause.waits_ns;
    for (size_t i = 0; i < half->cause.delays; i++)
        excess_ns += shares[half->cause.first_delay + i].ns;
    return excess_ns;
}

/* link.c. These add the location's halves to the page. */
void sw_link_turn(struct sw_sleuth *sleuth, uint32_t location, const struct sw_turn *turn);
void sw_link_end(struct sw_sleuth *sleuth, uint32_t location, double time_ns, bool finalized);

/* join.c */
/* Completes the page, and spills it. */
struct sw_error *sw_join_sides(struct sw_sleuth *sleuth);
void sw_take_splits(struct sw_sleuth *sleuth);
/* The page that the worker spilled last, of those that are left. It lasts until the next call. */
struct sw_error *sw_page_back(struct sw_sleuth *sleuth, struct sw_page *page);

#endif

/* OpenMP as events, for either runtime.
 *
 * A location keeps one team for each level at which it forks, and the team one member for each thread number. Member 0
 * records on the forking location. The others are seats: whichever thread has that number records there. A worker
 * leaves its seat when it enters a barrier, and cannot tell when the last one is over. So the forking thread notes the
 * time of the join, and whoever comes to the seat next ends the region there: the worker of the next region, the
 * forking thread if that region is smaller, or a flush. The runtime's own barrier and fork order these turns. */
#ifndef SW_OPENMP_TEAMS_H
#define SW_OPENMP_TEAMS_H

#include "bytes.h"
#include "core/core.h"
#include "core/map.h"

#pragma GCC visibility push(hidden)

/* In the wrapper or callback itself: where the program's stack ends, and its caller's stack pointer. */
#define SWO_FRAME ((uintptr_t)__builtin_frame_address(0))
#define SWO_CALLERS_STACK ((uintptr_t)__builtin_dwarf_cfa())

enum swo_region {
    SWO_PARALLEL,
    SWO_FOR,
    SWO_SECTIONS,
    SWO_SINGLE,
    SWO_WORKSHARE,
    SWO_BARRIER,
    SWO_IMPLICIT_BARRIER,
    SWO_FLUSH,
    SWO_TASK,
    SWO_TASKWAIT,
    SWO_TASKGROUP,
    SWO_TASKLOOP,
    /* Each acquisition is followed by its release. */
    SWO_CRITICAL,
    SWO_END_CRITICAL,
    SWO_ATOMIC,
    SWO_END_ATOMIC,
    SWO_ORDERED,
    SWO_END_ORDERED,
    SWO_SET_LOCK,
    SWO_UNSET_LOCK,
    SWO_SET_NEST_LOCK,
    SWO_UNSET_NEST_LOCK,
    SWO_REGION_COUNT
};

extern struct swc_region swo_regions[SWO_REGION_COUNT];

/* Workers read its first cache line, which is written only where it changes. */
struct swo_team { // NOLINT(clang-analyzer-optin.performance.Padding)
    /* libgomp looks for reductions in the first word of a region's data, so there that is the team itself. */
    void *reductions, *data;
    uintptr_t code; /* the outlined body; for OMPT, the construct */
    const struct swo_runtime *runtime;

    uint32_t path, barrier_path;
    uint32_t workshare_path; /* of a combined construct, or 0 */
    uint32_t flushes;        /* A member that empties its ring holds up the others, so all do when this changes. */

    _Alignas(128) uint64_t joined; /* when the last region ended */

    _Alignas(128) uint32_t id;
    bool cancellable;
    struct sw_buffer members; /* pointers, by thread number */
    struct swc_mutex seating; /* guards making them */
    uint32_t seated;          /* how many were made */

    _Alignas(128) uint32_t size;
    struct swo_member *outer; /* what the forking thread was before */
    uintptr_t limit;          /* for OMPT: of member 0's scope */
    uint64_t forked;
    uint32_t hint;
    uint32_t limit_path; /* for which `limit` is that far from the callback's frame: */
    uintptr_t limit_distance;
};

enum swo_opening { SWO_IN_REGION, SWO_IN_WORKSHARE, SWO_IN_TASK, SWO_IN_BARRIER, SWO_IN_TASKWAIT };

/* A region that a member has entered. The last two kinds are waits, during which the recorder is busy. */
struct swo_open {
    uint32_t kind, path;
    uint32_t scope_count;    /* of the recorder, before it */
    uint32_t task_id, prior; /* of a task, and of the one that ran before */
    struct swo_task *task;
    uint64_t unwritten; /* the time of a barrier's entry, while it is not known to be one */
};

struct swo_task {
    struct swo_member *creator;
    struct swo_task *next_free, *next_owned;
    uintptr_t limit; /* for OMPT: of its scope, if it runs straight from the program's frame */
    uint32_t id, path;
};

struct swo_member { // NOLINT(clang-analyzer-optin.performance.Padding): others write to the last line
    struct swo_team *team, *forked;
    struct swc_recorder *recorder;
    uint32_t number, barriers, running_task, flushes;

    struct sw_buffer opens;
    struct swc_map memo;

    /* Records of tasks: all of them, those not yet used in this region, and those used and free again. */
    struct swo_task *owned, *unused, *free;
    _Alignas(64) struct swo_task *returned; /* by any member */
};

struct swo_thread {
    struct swo_member *member;  /* NULL outside teams and while parked */
    struct swo_member *parked;  /* the seat that a worker left; it may be gone */
    struct swo_team *parked_in; /* which tells whether it is not */
    struct swc_recorder *own;   /* what a worker records on when it has no seat */
    bool seated;
};

extern SWC_THREAD_LOCAL struct swo_thread swo_thread;

/* Leaves the cache line alone if it can, since other cores hold it. */
#define SWO_UPDATE(field, value)                                                                                       \
    do {                                                                                                               \
        __typeof__(field) new_ = (value);                                                                              \
        if (SW_UNLIKELY((field) != new_))                                                                              \
            (field) = new_;                                                                                            \
    } while (0)

/* Fetching `joined` from the forking thread's core took a quarter of an empty region's cost. But a runtime passes a
 * word to its workers anyway. A ticket is that word: the team's page, and if the last region was short, the low bits of
 * its end. */
enum { SWO_PAGE_BITS = 12, SWO_HINT_BITS = 28 };

SWC_INLINE uint64_t swo_ticket(const struct swo_team *team)
{
    return team ? (uint64_t)(uintptr_t)team << (SWO_HINT_BITS - SWO_PAGE_BITS) | team->hint : 0;
}

SWC_INLINE struct swo_team *swo_team_of(uint64_t ticket)
{
    return (struct swo_team *)(uintptr_t)(ticket >> SWO_HINT_BITS << SWO_PAGE_BITS);
}

SWC_INLINE size_t swo_depth(const struct swo_member *member) { return member->opens.size / sizeof(struct swo_open); }

SWC_INLINE struct swo_open *swo_top(const struct swo_member *member)
{
    return (struct swo_open *)(member->opens.bytes + member->opens.size) - 1;
}

SWC_INLINE bool swo_is_waiting(const struct swo_member *member) { return swo_top(member)->kind >= SWO_IN_BARRIER; }

/* teams.c */
/* `body` is the outlined function, or 0 if the call tells the line. NULL if the region is not recorded; otherwise
 * the thread stays busy until it begins as member 0. */
struct swo_team *swo_fork(uintptr_t frame, unsigned asked, uintptr_t body);
struct swo_member *swo_forker(const struct swo_team *team);
void swo_begin(uint64_t ticket, unsigned number, unsigned size, uintptr_t limit);
/* The member's body is over. */
void swo_arrive(const struct swo_team *team);
void swo_join(struct swo_team *team);
/* A worker leaves its seat. Others stay. */
void swo_park(void);
/* The thread's member of that team, back in its seat; or NULL. */
struct swo_member *swo_resume(const struct swo_team *team);

/* members.c */
/* The thread's member, with its recorder held; NULL outside teams and inside calls. */
struct swo_member *swo_claim(uintptr_t frame);
/* Goes back to the program's code, or to the wait that is innermost. */
void swo_unclaim(struct swo_member *member);
/* Leaves regions until `depth` remain. Tasks among them are only suspended, except that `finished` ends. */
void swo_close(struct swo_member *member, size_t depth, uint64_t time, const struct swo_task *finished);
void swo_workshare_begin(enum swo_region region, uintptr_t frame);
/* Returns its path, or 0 if none was open. */
uint32_t swo_workshare_end(void);
/* Begins a barrier or a wait for tasks, below `parent` or else where the stack says. Returns the team, or NULL if
 * nothing is recorded; the functions that end a wait take either. */
const struct swo_team *swo_wait_begin(enum swo_region region, uint32_t parent, uintptr_t frame);
void swo_wait_end(const struct swo_team *team);
/* For a call that may turn out not to be a barrier; swo_wait_forget() then ends it. A task that runs confirms it. */
const struct swo_team *swo_barrier_suspect(uintptr_t frame);
void swo_barrier_confirm(struct swo_member *member);
void swo_wait_forget(const struct swo_team *team);

SWC_INLINE struct swo_open *swo_push(struct swo_member *member, enum swo_opening kind, uint32_t path)
{
    struct swo_open *open = sw_buffer_room(&member->opens, sizeof *open);
    if (open) {
        *open = (struct swo_open){kind, path, member->recorder->scope_count};
        member->opens.size += sizeof *open;
    } else {
        swc_out_of_memory();
    }
    return open;
}

SWC_INLINE void swo_enter(struct swo_member *member, enum swo_opening kind, uint32_t path, uint64_t time)
{
    member->barriers += kind == SWO_IN_BARRIER;
    swc_emit(member->recorder, time, (struct sw_shape){SW_ENTER, .id = path});
}

/* Enters a region on a claimed member. Waits need no limit. NULL without memory. */
SWC_INLINE struct swo_open *swo_open(struct swo_member *member, enum swo_opening kind, uint32_t path, uintptr_t limit,
                                     uint64_t time)
{
    struct swo_open *open = swo_push(member, kind, path);
    if (open && kind < SWO_IN_BARRIER && !swc_scope_push(member->recorder, (struct swc_scope){limit, path})) {
        member->opens.size -= sizeof *open;
        return NULL;
    }
    if (open)
        swo_enter(member, kind, path, time);
    return open;
}

/* places.c. The member only lends its memory. */
uint32_t swo_path_below(struct swo_member *member, uint32_t parent, enum swo_region region, uintptr_t address);
/* The innermost frame of the program, seen from a wrapper or callback whose stack has that path. */
struct swo_caller {
    uintptr_t below; /* the limit of a scope that holds only what it calls */
    uintptr_t above; /* and of one that holds the frame itself */
    uintptr_t code;
};
struct swo_caller swo_caller_of(struct swo_member *member, uint32_t path, uintptr_t frame);

/* tasks.c. These work on a claimed member. */
struct swo_task *swo_task_create(struct swo_member *member, uint32_t path);
bool swo_task_enter(struct swo_member *member, struct swo_task *task, uintptr_t limit);
void swo_task_free(struct swo_member *member, struct swo_task *task);
/* Claims the thread's member of a team, at a point where it may run a task. */
struct swo_member *swo_task_claim(const struct swo_team *team);
/* How many regions are open around the task, or 0 if it is not running here. */
size_t swo_task_depth(const struct swo_member *member, const struct swo_task *task);
/* When a region begins, no task of the last one is left, not even one that was cancelled unseen. */
void swo_tasks_reset(struct swo_member *member);
void swo_tasks_release(struct swo_member *member);

#pragma GCC visibility pop

#endif

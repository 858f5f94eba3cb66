/* The core as adapters see it. Each thread stores events in a ring of its own, which only it fills and which
 * is emptied under the process's lock. Nothing here fails or changes errno. */
#ifndef SW_CORE_COLLECTOR_H
#define SW_CORE_COLLECTOR_H

#include <time.h>

#include "core/arch.h"
#include "stallwatch/defs.h"
#include "stallwatch/event.h"
#include "util/base.h"

#define SWC_INLINE static inline __attribute__((always_inline))
#define SWC_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* As a recorder's `frame`: claimed by something that has no frame, or that cannot be left by a jump. */
#define SWC_BUSY UINTPTR_MAX

enum { SWC_RING_EVENTS = 4096, SWC_MOST_AT_ONCE = 4, SWC_POLL_PATHS = 16, SWC_NS_PER_SECOND = 1000000000 };

/* An adapter's static description of a call. The core defines it at its first use. */
struct swc_region {
    const char *name, *file;
    uint32_t paradigm, role; /* the role of an MPI call follows from its name */
    uint32_t id;
};

struct swc_poll {
    uint32_t path;
    uint64_t count, ticks;
};

/* An open region in which the program's own code runs. The paths of what happens inside continue its path with the
 * frames whose stack pointer is at most `limit`. */
struct swc_scope {
    uintptr_t limit;
    uint32_t path;
    uint32_t tag; /* for the adapter that opened it */
};

struct swc_recorder { // NOLINT(clang-analyzer-optin.performance.Padding): the flusher has its own cache line
    uintptr_t frame;  /* of the wrapper that the thread is in, or 0 */
    bool entered;     /* that call has its SW_ENTER */
    bool counts_due;  /* the sampler has counts for it */
    uint32_t id;
    uint64_t head;  /* events stored so far */
    uint64_t limit; /* the ring has room until `head` gets here */
    uint64_t mark;  /* a batch is ready when `head` gets here */
    struct sw_event *ring;
    struct swc_stack_cache *stacks;
    uint64_t begun; /* see swc_seat_move() */

    /* The innermost scope, at first the program as a whole, and those around it. */
    struct swc_scope scope, *outer_scopes;
    uint32_t scope_count, scope_capacity;

    /* The open run of failed polls. */
    uint32_t poll_count;
    uint64_t poll_exit, poll_deadline;
    struct swc_poll polls[SWC_POLL_PATHS];

    /* Under the process's lock. */
    _Alignas(64) uint64_t tail; /* events taken so far */

    bool in_polls; /* these end inside a run of polls */
    struct swc_recorder *next, **link;
};

struct swc_call {
    struct swc_recorder *thread;
    uint32_t path;
    uint64_t entry, exit; /* in ticks of swc_now() */
};

SW_API extern __thread struct swc_recorder *swc_self __attribute__((tls_model("initial-exec")));
SW_API extern bool swc_counter_is_clock;

/* The slow paths of the functions below. */
SW_API struct swc_recorder *swc_recorder_claim(uintptr_t frame);
SW_API struct swc_recorder *swc_recorder_claim_for(uintptr_t frame, const struct swc_region *region);
SW_API void swc_recorder_make_room(struct swc_recorder *thread);
SW_API void swc_recorder_hand_over(struct swc_recorder *thread);
SW_API void swc_polls_add(const struct swc_call *call);
SW_API void swc_polls_end(struct swc_recorder *thread);
/* Without a region, the path ends in the innermost frame. */
SW_API uint32_t swc_stack_path(struct swc_recorder *thread, struct swc_region *region);
SW_API void swc_sampler_charge(struct swc_recorder *thread, uint64_t time);
SW_API bool swc_scopes_grow(struct swc_recorder *thread);

/* The path that continues `parent` with a region and no frame. An address other than 0 places or names the region;
 * see sw_path_def. It takes the process's lock, so remember the result. */
uint32_t swc_path_below(uint32_t parent, struct swc_region *region, uintptr_t address);

/* Writes a definition and returns its id, which is a new one unless `def.id` is set. */
SW_API uint32_t swc_define(struct sw_def def);
SW_API void swc_fact(const char *key, const char *value);
SW_API uint32_t swc_file_named(const char *name);
/* Says which rank of which world the process is. */
SW_API void swc_process_join(int rank, int world_size);
/* Puts all events so far on the disk. */
SW_API void swc_process_flush(void);
/* The same, and the trace will stay as it is at the end: incomplete, with its regions open. */
SW_API void swc_process_abort(void);
/* Ends the recording at this moment, and the trace will say why. It takes no lock. swc_pages_new() and swc_map_set()
 * call it themselves. */
SW_API void swc_out_of_memory(void) __attribute__((cold));
/* False in a child that shares or has copied its parent's memory. */
SW_API bool swc_process_is_own(void);
/* From now on, events reach the disk within about a second, or the flush interval. It starts a thread. */
SW_API void swc_flusher_start(void);

static inline uint64_t swc_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SWC_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

SWC_INLINE uint64_t swc_now(void)
{
    return SW_LIKELY(swc_counter_is_clock) ? swc_read_counter() : swc_clock_ns(CLOCK_MONOTONIC);
}

/* Several events of one time. Their number must be a constant, of at most SWC_MOST_AT_ONCE. */
SWC_INLINE void swc_emit_all(struct swc_recorder *thread, uint64_t time, const struct sw_shape *shapes, size_t count)
{
    if (SW_UNLIKELY(thread->limit - thread->head < count))
        swc_recorder_make_room(thread);
    uint64_t head = thread->head;
    struct sw_event *ring = thread->ring;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ring[(head + i) % SWC_RING_EVENTS] = (struct sw_event){time, shapes[i]};
    __atomic_store_n(&thread->head, head + count, __ATOMIC_RELEASE);
}

SWC_INLINE void swc_emit(struct swc_recorder *thread, uint64_t time, struct sw_shape shape)
{
    swc_emit_all(thread, time, &shape, 1);
}

/* Keeps nested calls and signal handlers from recording until swc_unclaim(). */
SWC_INLINE void swc_hold(struct swc_recorder *thread, uintptr_t frame)
{
    thread->frame = frame;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* The calling thread's recorder, held for the wrapper with that frame; NULL if the thread cannot record now. */
SWC_INLINE struct swc_recorder *swc_claim(uintptr_t frame, const struct swc_region *region)
{
    struct swc_recorder *thread = swc_self;
    if (SW_UNLIKELY(!thread || thread->frame) && !(thread = swc_recorder_claim_for(frame, region)))
        return NULL;
    swc_hold(thread, frame);
    return thread;
}

SWC_INLINE void swc_unclaim(struct swc_recorder *thread)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->frame = 0;
}

/* Must be inlined into the wrapper, whose frame marks where the program's stack ends. False if the call is not
 * to be traced, as inside another traced call; otherwise swc_call_end() must follow. */
SWC_INLINE bool swc_call_begin(struct swc_call *call, struct swc_region *region)
{
    struct swc_recorder *thread = swc_claim((uintptr_t)__builtin_frame_address(0), region);
    if (!thread)
        return false;
    call->thread = thread;
    call->path = swc_stack_path(thread, region);
    call->entry = swc_now();
    return true;
}

SWC_INLINE void swc_call_enter_as(const struct swc_call *call, struct sw_shape shape)
{
    struct swc_recorder *thread = call->thread;
    if (SW_UNLIKELY(thread->poll_count))
        swc_polls_end(thread);
    shape.kind = SW_ENTER;
    shape.id = call->path;
    swc_emit(thread, call->entry, shape);
    thread->entered = true;
}

/* Comes before the call's other events. A poll calls it only when it has found something. */
SWC_INLINE void swc_call_enter(const struct swc_call *call) { swc_call_enter_as(call, (struct sw_shape){0}); }

/* `patience` is the number of events by which a full batch may be overdue. */
SWC_INLINE void swc_call_finish(const struct swc_call *call, uint64_t patience)
{
    struct swc_recorder *thread = call->thread;
    if (thread->entered) {
        if (SW_UNLIKELY(thread->counts_due))
            swc_sampler_charge(thread, call->exit);
        swc_emit(thread, call->exit, (struct sw_shape){.kind = SW_LEAVE});
        thread->entered = false;
        if (SW_UNLIKELY(thread->head >= thread->mark + patience))
            swc_recorder_hand_over(thread);
    } else {
        swc_polls_add(call);
    }
    swc_unclaim(thread);
}

/* Needs `call->exit`. A call that was not entered counts as a failed poll. */
SWC_INLINE void swc_call_end(const struct swc_call *call) { swc_call_finish(call, 0); }

/* For a call that has taken a lock. Others would have to wait for a flush, so that is left to a later call. */
SWC_INLINE void swc_call_end_holding(const struct swc_call *call) { swc_call_finish(call, SWC_RING_EVENTS / 2); }

/* These two belong between a claim of the thread, as by swc_call_begin(), and its end, and emit nothing. */
SWC_INLINE bool swc_scope_push(struct swc_recorder *thread, struct swc_scope scope)
{
    if (SW_UNLIKELY(thread->scope_count == thread->scope_capacity) && !swc_scopes_grow(thread))
        return false;
    thread->outer_scopes[thread->scope_count++] = thread->scope;
    thread->scope = scope;
    return true;
}

SWC_INLINE void swc_scope_pop(struct swc_recorder *thread)
{
    thread->scope = thread->outer_scopes[--thread->scope_count];
}

/* Whether the thread's last call was a failed poll. */
SWC_INLINE bool swc_is_polling(void) { return swc_self && swc_self->poll_count; }

#endif

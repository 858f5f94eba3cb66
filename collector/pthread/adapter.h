/* What the wrappers of POSIX and C11 threads share. They run before the collector's constructor, after its end and
 * inside allocators, so they never allocate, and a wrapper that has nothing to record only passes the call on. */
#ifndef SW_PTHREAD_ADAPTER_H
#define SW_PTHREAD_ADAPTER_H

#include <pthread.h>

#include "core/arch.h"
#include "core/core.h"
#include "core/thread_ids.h"

#pragma GCC visibility push(hidden)

enum swt_id {
#define SWT_FUNCTION(name) SWT_##name,
#include "pthread/functions.def"
    SWT_FUNCTION_COUNT
};

/* A call that the program made. Each parameter is one word, and a function ignores those that it does not have. */
struct swt_request {
    enum swt_id id;
    uintptr_t caller;
    uintptr_t words[4];
};

#define SWT_WORDS(a, b, c, d, ...) (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d)
/* In the wrapper itself. */
#define SWT_REQUEST(name, ...)                                                                                         \
    (&(const struct swt_request){                                                                                      \
        SWT_##name, (uintptr_t)__builtin_return_address(0), {SWT_WORDS(__VA_ARGS__, 0, 0, 0, )}})

/* Threads that wait for the objects whose addresses lead here. Objects that share a slot only cause needless events. */
struct swt_slot {
    uint32_t waiters;
    uint32_t woken;    /* of a mutex: sleepers that were signalled, and now want it back */
    uint32_t sleepers; /* of a mutex: threads that gave it up to wait for a condition */
    uint32_t mutex;    /* of a condition: the slot of its waiters' mutex */
};

enum { SWT_SLOT_BITS = 12 };

extern void *swt_functions[SWT_FUNCTION_COUNT];
extern struct swc_region swt_regions[SWT_FUNCTION_COUNT];
extern struct swt_slot swt_slots[1 << SWT_SLOT_BITS];

void *swt_bind(enum swt_id id);

SWC_INLINE void *swt_function(enum swt_id id)
{
    void *function = __atomic_load_n(&swt_functions[id], __ATOMIC_RELAXED);
    return SW_LIKELY(function) ? function : swt_bind(id);
}

#define SWT_REAL(name) ((__typeof__(&name))swt_function(SWT_##name))
#define SWT_LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define SWT_STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)
#define SWT_ADD(field, amount) __atomic_add_fetch(&(field), (amount), __ATOMIC_SEQ_CST)

SWC_INLINE uint32_t swt_hash(uintptr_t object)
{
    return (uint32_t)(object * 0x9e3779b97f4a7c15 >> (64 - SWT_SLOT_BITS));
}

SWC_INLINE struct swt_slot *swt_slot_of(uintptr_t object) { return &swt_slots[swt_hash(object)]; }

/* Whether the C library takes this deadline. It refuses a bad one even if it would not have had to wait. */
static inline bool swt_is_deadline(clockid_t clock, const struct timespec *until)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && until && until->tv_nsec >= 0 &&
           until->tv_nsec < SWC_NS_PER_SECOND;
}

int swt_pass(const struct swt_request *request);
/* For a cancellation point. If the thread is cancelled in it, `cancelled` runs before the program's own handlers. */
int swt_pass_cancellable(const struct swt_request *request, void (*cancelled)(void *), void *context);
/* False for the calls of runtimes and of the collector, and for waits and signals while recording is off. */
bool swt_is_programs(const struct swt_request *request);

/* Enters the call if it is to be recorded. Like swc_call_begin(), it marks the frame that it is inlined into. */
SWC_INLINE bool swt_enter_as(struct swc_call *call, const struct swt_request *request, struct sw_shape shape)
{
    if (!swt_is_programs(request) || !swc_call_begin(call, &swt_regions[request->id]))
        return false;
    swc_call_enter_as(call, shape);
    return true;
}

SWC_INLINE bool swt_enter(struct swc_call *call, const struct swt_request *request)
{
    return swt_enter_as(call, request, (struct sw_shape){0});
}

/* Makes a call that may end another thread's wait, and records it with that event. */
int swt_release(const struct swt_request *request, enum sw_kind kind, uint16_t op);

#pragma GCC visibility pop

#endif

/* The background thread. It empties the rings when a thread asks, and flushes all there is once a second. */
#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/core.h"

/* Guards starting and stopping, which call into the C library and so cannot be under the process's lock. */
static struct swc_mutex control;
static pthread_t flusher;
static bool wanted, active;
static uint32_t wakeups;

static void *run(void *unused)
{
    swc_recorder_disable();
    prctl(PR_SET_NAME, "stallwatch");
    uint64_t due = swc_clock_ns(CLOCK_MONOTONIC) + SWC_FIRST_BEAT_NS;
    for (;;) {
        uint32_t seen = __atomic_load_n(&wakeups, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&active, __ATOMIC_SEQ_CST))
            return unused;
        if (swc_clock_ns(CLOCK_MONOTONIC) >= due) {
            swc_process_beat(0);
            due = swc_clock_ns(CLOCK_MONOTONIC) + swc_process_beat_ns();
        } else {
            SWC_LOCKED;
            swc_recorders_drain();
        }
        struct timespec until = {(time_t)(due / SWC_NS_PER_SECOND), (long)(due % SWC_NS_PER_SECOND)};
        syscall(SYS_futex, &wakeups, FUTEX_WAIT_BITSET_PRIVATE, seen, &until, NULL, FUTEX_BITSET_MATCH_ANY);
    }
}

static void wake(void)
{
    SWC_KEEP_ERRNO;
    __atomic_add_fetch(&wakeups, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &wakeups, FUTEX_WAKE_PRIVATE, 1);
}

bool swc_flusher_wake(void)
{
    if (!__atomic_load_n(&active, __ATOMIC_RELAXED))
        return false;
    wake();
    return true;
}

/* Starts or stops the thread, so that it runs if it is wanted and a recording thread is there to end it. */
static void adjust(void)
{
    SWC_KEEP_ERRNO;
    if (!__atomic_load_n(&wanted, __ATOMIC_RELAXED) || !swc_process_is_own())
        return;
    sigset_t all, signals;
    int cancel_state;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &signals); /* the new thread inherits the mask */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    swc_mutex_lock(&control);
    bool needed = swc_recorders_attached() > 0;
    if (needed != active) {
        __atomic_store_n(&active, needed, __ATOMIC_SEQ_CST);
        if (!needed) {
            wake();
            pthread_join(flusher, NULL);
            swc_process_flush();
        } else if (pthread_create(&flusher, NULL, run, NULL) != 0) {
            __atomic_store_n(&active, false, __ATOMIC_SEQ_CST);
            __atomic_store_n(&wanted, false, __ATOMIC_RELAXED);
            swc_fact("warning", "The collector could not start its thread, so a killed process loses more events.");
        }
    }
    swc_mutex_unlock(&control);
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

void swc_flusher_start(void)
{
    static bool asked;
    if (__atomic_load_n(&asked, __ATOMIC_RELAXED) || !swc_process_is_own() ||
        __atomic_exchange_n(&asked, true, __ATOMIC_RELAXED))
        return;
    __atomic_store_n(&wanted, true, __ATOMIC_RELAXED);
    adjust();
}

void swc_flusher_follow_threads(void) { adjust(); }

/* What the files of the core share. "Locked" marks functions whose caller holds the process's lock. */
#ifndef SW_CORE_CORE_H
#define SW_CORE_CORE_H

#include "core/collector.h"
#include "core/system.h"
#include "shared_writer.h"

/* clock.c. Locked, except swc_clock_second(). */
void swc_clock_mark_start(void);
/* Chooses the clock and returns the process's start in its ticks. */
uint64_t swc_clock_choose(void);
/* How to turn ticks into nanoseconds of CLOCK_MONOTONIC. Returns for how many of the events that holds. */
size_t swc_clock_scale(const struct sw_event *events, size_t count, struct sw_scale *scale);
/* About how many ticks make a second. */
uint64_t swc_clock_second(void);

/* output.c. Locked. The calls of the writer do nothing unless the file is open and has not failed. */
/* Until swc_output_keep(), all stays in memory, and a process that ends leaves nothing. */
bool swc_output_open(const char *prefix, bool writes_seldom);
/* The next flush makes the file. False if the recording has ended. */
bool swc_output_keep(void);
/* Ends the recording now if something has failed, or the file could not be made. */
bool swc_output_stop_if_failed(void);
/* Whether there is a file, or a parallel or I/O call that calls for one. */
bool swc_output_is_wanted(void);
/* Whether it holds no more than definitions, and those of one thread. */
bool swc_output_is_blank(void);
uint32_t swc_output_define(struct sw_def def);
void swc_output_events(uint32_t thread, const struct sw_event *events, size_t count);
/* How many regions those have left open. */
uint32_t swc_output_depth(uint32_t thread);
/* Whether the thread's events may be passed with the lock shared. Only then may the next two be called; see
 * shared_writer.h. */
bool swc_output_can_share(uint32_t thread);
void swc_output_hold_chunk(uint32_t thread);
void swc_output_cut_chunk(uint32_t thread);
void swc_output_end_thread(uint32_t thread);
/* An unwritten flush has heartbeats too, but its blocks may stay in memory. */
enum swc_flush { SWC_FLUSH_PLAIN, SWC_FLUSH_HEARTBEAT, SWC_FLUSH_UNWRITTEN, SWC_FLUSH_COMPLETE };
void swc_output_flush(enum swc_flush kind);
/* Nothing more is written. */
void swc_output_drop(void);
/* As swc_out_of_memory(), for any errno value. */
void swc_fail(int error);

/* warnings.c */
/* Leaves a sentence for `record` to print. Needs no lock and no open file. */
void swc_note(const char *text);
/* A warning in the trace that `record` prints too, if the trace is kept. */
void swc_warn(const char *text);
/* Locked. The same. */
void swc_warnings_add(const char *text);
/* Locked. For when the file has been made. */
void swc_warnings_pass_on(void);

/* process.c */
enum { SWC_FIRST_BEAT_NS = 50000000 };
/* Locked. Begins recording if that is yet to happen; false if this process does not record. */
bool swc_process_start(void);
/* Closes the trace. */
void swc_process_end(void);
/* Closes it so that swc_process_resume() can go on if the process does not end after all. */
void swc_process_suspend(void);
void swc_process_resume(void);
/* What the names of its files begin with; empty if it makes none. */
const char *swc_process_prefix(void);
/* Makes the file now if the process deserves one, and returns whether it has one. */
bool swc_process_secure_file(void);
/* The flush that comes every swc_process_beat_ns(). It writes only as often as --flush-interval says. */
void swc_process_beat(uint64_t ahead_ns);
uint64_t swc_process_beat_ns(void);
/* For a process without the flusher's thread: beats if that is due within the given time. */
void swc_process_flush_if_due(uint64_t ahead_ns);
/* Whether the flusher can run without taking a core from the program. */
bool swc_process_has_spare_core(void);

/* recorder.c */
/* Locked. Makes the main thread's recorder, or fails the recording. */
void swc_recorders_start(const char *program, uint64_t start);
/* Locked. Moves every ring's events to the output. */
void swc_recorders_drain(void);
/* Locked. The same, then closes all open regions. */
void swc_recorders_close(void);
/* Threads that have a recorder, and the same with the seats. */
unsigned swc_recorders_attached(void);
unsigned swc_recorders_running(void);
/* A helper thread of a runtime gets no recorder, unless it calls MPI or SHMEM. */
extern SWC_THREAD_LOCAL bool swc_thread_is_quiet;
/* The calling thread, which has just started and is claimed, is the one that an SW_THREAD_CREATE named so. */
void swc_recorder_announce(struct swc_recorder *thread, uint64_t name);
/* A recorder with no root region and no thread of its own, at which a team's threads take turns. `joined` is when the
 * team's last region ended. NULL without memory. */
struct swc_recorder *swc_seat_new(const char *name, uint32_t team, const uint64_t *joined);
/* Says when the region began that the seat is in from now on, or 0 for none. The caller then ends the region before,
 * up to its SW_TEAM_END. A flush that finds a later join does not wait for that, and drops those events. */
SWC_INLINE void swc_seat_move(struct swc_recorder *seat, uint64_t begun)
{
    __atomic_store_n(&seat->begun, begun, __ATOMIC_RELEASE);
}
void swc_seat_retire(struct swc_recorder *seat);
/* Makes the ring due unless it holds little, because the team's other members empty theirs for the `turn`-th time. */
void swc_recorder_flush_along(struct swc_recorder *thread, uint32_t turn);
/* The calling thread records nothing from now on. */
void swc_recorder_disable(void);
/* Leaves or enters the root region of the calling thread, unless it is inside a traced call. */
void swc_recorder_switch_root(bool on);

/* scopes.c */
void swc_scopes_release(struct swc_recorder *thread);

/* polls.c. Gives the events that end the thread's run of polls, and their number. */
size_t swc_polls_summary(const struct swc_recorder *thread, struct sw_event events[SWC_POLL_PATHS]);

/* flusher.c */
/* False if there is no flusher to wake. */
bool swc_flusher_wake(void);
/* The flusher must not outlive the program's threads. Call this when one begins or the last one ends. */
void swc_flusher_follow_threads(void);

/* sampler/sampler.c. On the thread itself, without the lock, when it gets a recorder and before it gives that up. */
void swc_sampler_begin_thread(struct swc_recorder *thread);
void swc_sampler_end_thread(struct swc_recorder *thread);
/* Whether the call that this thread is in is a sleep. */
bool swc_sampler_is_asleep(void);
/* Writes the last counts of all threads. */
void swc_sampler_end_process(void);
/* Before an exec, and after one that failed. */
void swc_sampler_suspend(bool suspended);
/* In the child of a fork. */
void swc_sampler_forked(bool goes_on);
/* Stands in for sigaction() on its signal. False if it does not, or no longer does, hold that. */
bool swc_sampler_takes_action(const struct sigaction *action, struct sigaction *old);
/* Ignored by default, so a stray one harms nobody, and debuggers pass it on in silence. */
#define SWC_SAMPLE_SIGNAL SIGURG

/* signals.c */
void swc_signals_watch(void);
/* The C library's sigaction(). */
int swc_signals_set(int number, const struct sigaction *action, struct sigaction *old);
/* Calls the function, and returns early if that reads bad memory. `context` is that of the calling signal handler. */
void swc_signals_guard(void (*function)(void *), void *data, const void *context);
static inline bool swc_is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* signal_stack.c. For the calling thread. */
void swc_signal_stack_provide(void);
void swc_signal_stack_release(void);
/* Calls the function from a signal handler, on a stack with room. False if there is none. */
bool swc_signal_stack_run(void (*function)(void *), void *data);

#endif

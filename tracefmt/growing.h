/* Reads a trace directory that is still being written, and never writes to it. */
#ifndef SW_GROWING_H
#define SW_GROWING_H

#include "stallwatch/reader.h"

struct sw_growing;

/* Reads nothing yet; the directory need not exist. */
struct sw_growing *sw_growing_new(const char *directory);
void sw_growing_free(struct sw_growing *growing);

/* Its processes and their `info` stay in place. Their order, job numbers, threads, chunks and definitions last until
 * the next refresh. */
const struct sw_trace *sw_growing_trace(const struct sw_growing *growing);

/* Takes in the whole blocks that were written since the last call. `replaced` is set, without an error, if a file has
 * gone or become shorter: the trace is then of no more use. */
struct sw_error *sw_growing_refresh(struct sw_growing *growing, bool *replaced);

/* For how long the process's file has not grown. */
double sw_growing_silence_s(const struct sw_growing *growing, const struct sw_process *process);
/* How much longer than the usual second it waits between its writes. */
double sw_growing_pause_s(const struct sw_process *process);
/* For how long no file has appeared or grown. */
double sw_growing_quiet_s(const struct sw_growing *growing);
/* The path of a file in which the index has found damage, or NULL. */
const char *sw_growing_damaged_file(const struct sw_growing *growing);
/* Whether `record` has saved the process's symbols, which it does when its command has ended. */
bool sw_growing_is_wrapped_up(const struct sw_growing *growing, const struct sw_process *process);

/* The tick before which the file holds the events of all threads. `beats`: the process writes heartbeats. */
uint64_t sw_growing_known_ticks(const struct sw_process *process, bool *beats);

/* Drops the first chunks of a thread from the index; at least one must stay. */
void sw_growing_forget_chunks(struct sw_growing *growing, const struct sw_process *process, uint32_t thread,
                              size_t count);
/* Drops the side tables' entries before the tick. */
void sw_growing_forget_outcomes(struct sw_growing *growing, const struct sw_process *process, uint64_t ticks);

#endif

/* Lets the threads of a traced program encode their events side by side. */
#ifndef SW_SHARED_WRITER_H
#define SW_SHARED_WRITER_H

#include <stdbool.h>

#include "builder.h"
#include "stallwatch/writer.h"

/* From now on, sw_writer_append() and the functions below may run at the same time for different threads that
 * the writer has, while no other call does. `lock` takes and gives one around the little that they share.
 * A thread that has ended is forgotten, so that memory does not grow with their number; its id must not come again. */
void sw_writer_share(struct sw_writer *writer, void (*lock)(bool take));
/* As sw_writer_append(), for events whose times are in other units. */
int sw_writer_append_scaled(struct sw_writer *writer, uint32_t id, const struct sw_event *events, size_t count,
                            const struct sw_scale *scale);
/* How many regions the thread's events have left open. */
uint32_t sw_writer_depth(const struct sw_writer *writer, uint32_t id);
/* Whether the thread has had events, and has not ended. */
bool sw_writer_has_thread(const struct sw_writer *writer, uint32_t id);

/* Threads that wait for each other lose least if they compress at the same time. So a thread's chunk can be kept from
 * ending by itself for as long as it has room, and then be ended, unless it is still small. */
void sw_writer_hold_chunk(struct sw_writer *writer, uint32_t id);
void sw_writer_cut_chunk(struct sw_writer *writer, uint32_t id);

#endif

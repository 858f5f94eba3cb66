/* Reads a thread's events one by one for an exporter, so that damage needs no care there: a damaged chunk is
 * an SW_LOST event, the calls that ended or began inside a loss get their events, and no SW_LEAVE lacks its entry. */
#ifndef SW_CONVERT_WALK_H
#define SW_CONVERT_WALK_H

#include "stallwatch/reader.h"
#include "util/base.h"

/* Zeroed, it is ready; it can walk one thread after another. */
struct sw_walk {
    SW_VEC(uint32_t) stack; /* the paths of the open calls, before the event being visited */
    size_t damaged_chunks;
    struct sw_decoder *decoder;
    struct sw_chunk chunk;
};

/* Returns false to stop. */
typedef bool sw_visit_fn(void *context, const struct sw_event *event);

void sw_walk_thread(struct sw_walk *walk, const struct sw_process *process, const struct sw_thread *thread,
                    sw_visit_fn *visit, void *context);
void sw_walk_release(struct sw_walk *walk);

static inline uint32_t sw_walk_top(const struct sw_walk *walk)
{
    return walk->stack.count ? walk->stack.at[walk->stack.count - 1] : 0;
}

#endif

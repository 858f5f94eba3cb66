/* Tells the user, while the command runs, what the collector has to say and whether the trace grows fast. Each warning
 * is printed once in a launch, however many `record`s that has. */
#ifndef SW_RECORD_LOOKOUT_H
#define SW_RECORD_LOOKOUT_H

#include "record/record.h"

/* The caller sets the first two, and zeroes the rest. */
struct sw_lookout {
    const struct sw_destination *destination;
    bool ignores_growth;
    bool has_stopped; /* one of the notes says that a recording has */
    uint64_t started_ns, looked_ns, due_ns, bytes;
    sw_paths told;
};

/* Looks at the directory if that is due. Returns when to come again, by CLOCK_MONOTONIC, or 0 for never. */
uint64_t sw_lookout_step(struct sw_lookout *lookout);
/* Prints the rest of our processes' notes and removes them. Returns whether there were any. */
bool sw_lookout_finish(struct sw_lookout *lookout, const char *subject);
void sw_lookout_release(struct sw_lookout *lookout);

#endif

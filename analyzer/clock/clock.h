/* Brings the clocks of several hosts onto one time line, with two replays of its own before the real one. */
#ifndef SW_CLOCK_CLOCK_H
#define SW_CLOCK_CLOCK_H

#include "replay/replay.h"

struct sw_correction {
    size_t hosts, hosts_without_messages; /* the latter could not be compared with the first */
    double largest_offset_ns, largest_drift;
    uint64_t repairs; /* receives that still came before their send, and were moved */
    double largest_repair_ns;
};

/* Whether the trace spans several hosts whose clocks its producer did not synchronise. */
bool sw_clocks_differ(const struct sw_roster *roster);

/* Changes the roster's clocks and jumps. */
struct sw_error *sw_clocks_correct(struct sw_roster *roster, struct sw_calltree *tree, const struct sw_cube *cube,
                                   const struct sw_replay_opts *opts, struct sw_correction *out);

#endif

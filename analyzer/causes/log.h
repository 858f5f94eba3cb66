/* What a location has done of late, entry by entry, in front of its history.
 *
 * Most queries reach back a few entries, and adding those up costs less than keeping the history's versions for every
 * mark. So entries are folded into the history only when they are old or a query reaches far, and then only epochs that
 * a mark still uses get versions. */
#ifndef SW_CAUSES_LOG_H
#define SW_CAUSES_LOG_H

#include "causes/history.h"

/* Amounts that are being added up. Between uses, all are zero and none is touched. */
struct sw_sums {
    SW_VEC(double) by_slot;
    SW_VEC(uint32_t) touched; /* some twice */
};

void sw_sums_add(struct sw_sums *sums, const struct sw_amount *amounts, size_t count);

static inline double sw_sums_take(struct sw_sums *sums, uint32_t slot)
{
    double ns = sums->by_slot.at[slot];
    sums->by_slot.at[slot] = 0;
    return ns;
}

struct sw_epoch_start {
    uint64_t position;
    int64_t users;
};

struct sw_log {
    sw_amounts entries;
    SW_VEC(struct sw_epoch_start) starts; /* up to two epochs after the current one */
    uint64_t first_position, first_epoch; /* of those lists */
    uint64_t epoch;
    struct sw_history history;
    uint64_t unfolded_position, unfolded_epoch;
};

void sw_log_init(struct sw_log *log);
void sw_log_release(struct sw_log *log);

static inline uint64_t sw_log_end(const struct sw_log *log) { return log->first_position + log->entries.count; }

static inline void sw_log_next_epoch(struct sw_log *log)
{
    *SW_PUSH(log->starts) = (struct sw_epoch_start){0};
    log->starts.at[++log->epoch - log->first_epoch].position = sw_log_end(log);
}

/* A query needs its epoch to have had a user from before it began. Epoch 0 needs none. */
static inline void sw_log_use(struct sw_log *log, uint64_t epoch, int users)
{
    if (epoch >= log->first_epoch)
        log->starts.at[epoch - log->first_epoch].users += users;
}

/* Adds what each slot has gained since the epoch began. */
void sw_log_since(struct sw_log *log, uint64_t epoch, struct sw_sums *sums, sw_amounts *scratch);
/* The position before which sw_log_trim() would drop the entries. */
uint64_t sw_log_kept_from(const struct sw_log *log);
void sw_log_trim(struct sw_log *log);

#endif

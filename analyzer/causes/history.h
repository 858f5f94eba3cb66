/* A location's time by slot, less its waits, with the amounts since any mark that is still in use.
 *
 * A mark starts an epoch. A slot saves its total when it first changes in an epoch, and slots are kept in the
 * order of their last change. A query so costs the number of slots that changed, however many marks lie
 * between: that keeps one master with many workers linear. */
#ifndef SW_CAUSES_HISTORY_H
#define SW_CAUSES_HISTORY_H

#include "util/intern.h"

struct sw_amount {
    uint32_t slot;
    double ns;
};

typedef SW_VEC(struct sw_amount) sw_amounts;

/* Moves an item to the front of a list that is linked by `newer` and `older`. Links are indices plus 1. */
#define SW_MAKE_NEWEST(items, newest, link)                                                                            \
    do {                                                                                                               \
        __typeof__(*(items)) *item_ = &(items)[(link)-1];                                                              \
        if ((newest) == (link))                                                                                        \
            break;                                                                                                     \
        if (item_->newer)                                                                                              \
            (items)[item_->newer - 1].older = item_->older;                                                            \
        if (item_->older)                                                                                              \
            (items)[item_->older - 1].newer = item_->newer;                                                            \
        if (newest)                                                                                                    \
            (items)[(newest)-1].newer = (link);                                                                        \
        item_->older = (newest);                                                                                       \
        item_->newer = 0;                                                                                              \
        (newest) = (link);                                                                                             \
    } while (0)

struct sw_version {
    uint64_t epoch;
    double before_ns;
};

struct sw_account {
    double total_ns;
    uint64_t changed;      /* the epoch of its last change, plus 1 */
    uint32_t newer, older; /* slots, plus 1 */
    SW_VEC(struct sw_version) versions;
};

struct sw_history {
    SW_VEC(struct sw_account) accounts; /* by slot */
    uint32_t newest;                    /* plus 1 */
    uint64_t epoch;
    size_t versions;
};

void sw_history_open(struct sw_history *history, uint32_t slot);

static inline void sw_history_add(struct sw_history *history, uint32_t slot, double ns)
{
    if (slot >= history->accounts.count || history->accounts.at[slot].changed <= history->epoch)
        sw_history_open(history, slot);
    history->accounts.at[slot].total_ns += ns;
}

/* Replaces `out` with what each slot has gained since the epoch began. */
void sw_history_since(const struct sw_history *history, uint64_t epoch, sw_amounts *out);
/* Forgets what no query from these epochs, which are sorted, or from later ones needs. */
void sw_history_keep(struct sw_history *history, const uint64_t *epochs, size_t count);
void sw_history_release(struct sw_history *history);

#endif

#include "causes/log.h"

enum { NEAR_ENTRIES = 96 };

void sw_sums_add(struct sw_sums *sums, const struct sw_amount *amounts, size_t count)
{
    SW_RESERVE(sums->touched, sums->touched.count + count + 1);
    double *by_slot = sums->by_slot.at;
    uint32_t *touched = sums->touched.at;
    size_t used = sums->touched.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = touched[used] = amounts[i].slot;
        uint64_t bits;
        memcpy(&bits, &by_slot[slot], sizeof bits);
        used += !bits;
        by_slot[slot] += amounts[i].ns;
    }
    sums->touched.count = used;
}

void sw_log_init(struct sw_log *log) { SW_EXTEND(log->starts, 3); }

static void fold_entries(struct sw_log *log, uint64_t end)
{
    for (size_t i = log->unfolded_position - log->first_position; i < end - log->first_position; i++)
        sw_history_add(&log->history, log->entries.at[i].slot, log->entries.at[i].ns);
    log->unfolded_position = SW_MAX(log->unfolded_position, end);
}

static void fold(struct sw_log *log, uint64_t end)
{
    uint64_t epoch = log->unfolded_epoch;
    for (; epoch <= log->epoch && log->starts.at[epoch - log->first_epoch].position <= end; epoch++)
        if (log->starts.at[epoch - log->first_epoch].users > 0) {
            fold_entries(log, log->starts.at[epoch - log->first_epoch].position);
            log->history.epoch = epoch;
        }
    log->unfolded_epoch = epoch;
    fold_entries(log, end);
}

void sw_log_since(struct sw_log *log, uint64_t epoch, struct sw_sums *sums, sw_amounts *scratch)
{
    if (epoch > log->epoch)
        return;
    uint64_t count =
        epoch >= log->first_epoch ? sw_log_end(log) - log->starts.at[epoch - log->first_epoch].position : UINT64_MAX;
    if (count > NEAR_ENTRIES) {
        fold(log, sw_log_end(log));
        sw_history_since(&log->history, epoch, scratch);
        sw_sums_add(sums, scratch->at, scratch->count);
    } else if (count) {
        sw_sums_add(sums, log->entries.at + log->entries.count - count, count);
    }
}

uint64_t sw_log_kept_from(const struct sw_log *log)
{
    return sw_log_end(log) - SW_MIN(log->entries.count, NEAR_ENTRIES);
}

void sw_log_trim(struct sw_log *log)
{
    uint64_t position = sw_log_kept_from(log), epoch = log->epoch + 1;
    fold(log, position);
    while (epoch > log->first_epoch && log->starts.at[epoch - 1 - log->first_epoch].position >= position)
        epoch--;
    SW_SHIFT(log->entries, position - log->first_position);
    SW_SHIFT(log->starts, epoch - log->first_epoch);
    log->first_position = position;
    log->first_epoch = epoch;
}

void sw_log_release(struct sw_log *log)
{
    sw_history_release(&log->history);
    SW_FREE(log->entries.at, log->starts.at);
}

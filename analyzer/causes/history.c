#include "causes/history.h"

/* The slot's first change in this epoch. */
void sw_history_open(struct sw_history *history, uint32_t slot)
{
    SW_EXTEND(history->accounts, (size_t)slot + 1);
    struct sw_account *accounts = history->accounts.at, *account = &accounts[slot];
    *SW_PUSH(account->versions) = (struct sw_version){history->epoch, account->total_ns};
    account->changed = history->epoch + 1;
    history->versions++;
    SW_MAKE_NEWEST(accounts, history->newest, slot + 1);
}

/* The first version from the epoch on. It is usually one of the last, so the search starts there. */
static const struct sw_version *first_version(const struct sw_account *account, uint64_t epoch)
{
    const struct sw_version *versions = account->versions.at;
    size_t high = account->versions.count - 1, step = 1;
    for (; step <= high && versions[high - step].epoch >= epoch; step *= 2)
        high -= step;
    for (size_t low = step <= high ? high - step + 1 : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (versions[middle].epoch >= epoch)
            high = middle;
        else
            low = middle + 1;
    }
    return &versions[high];
}

void sw_history_since(const struct sw_history *history, uint64_t epoch, sw_amounts *out)
{
    SW_RESERVE(*out, history->accounts.count + 1);
    size_t count = 0;
    for (uint32_t next = history->newest; next && history->accounts.at[next - 1].changed > epoch;) {
        const struct sw_account *account = &history->accounts.at[next - 1];
        out->at[count++] = (struct sw_amount){next - 1, account->total_ns - first_version(account, epoch)->before_ns};
        next = account->older;
    }
    out->count = count;
}

/* The index of the first epoch after this one. */
static size_t first_after(const uint64_t *epochs, size_t low, size_t high, uint64_t epoch)
{
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (epochs[middle] > epoch)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void sw_history_keep(struct sw_history *history, const uint64_t *epochs, size_t count)
{
    history->versions = 0;
    SW_EACH (account, history->accounts) {
        size_t kept = 0, next = 0;
        SW_EACH (version, account->versions) {
            if (next == count || epochs[next] > version->epoch)
                continue;
            next = first_after(epochs, next, count, version->epoch);
            account->versions.at[kept++] = *version;
        }
        history->versions += account->versions.count = kept;
    }
}

void sw_history_release(struct sw_history *history)
{
    SW_EACH (account, history->accounts)
        free(account->versions.at);
    free(history->accounts.at);
}

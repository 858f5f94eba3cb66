/* Sets what each waiter did against what its cause did, and keeps the round's page for the backward pass. */
#include "causes/state.h"

/* Adds as shares what the cause's deeds exceed the waiter's activities by, node by node. Where a node has several gaps,
 * its excess is shared among those that have one. */
static void subtract(struct sw_sleuth *sleuth, struct sw_deed *deeds, size_t deed_count, const struct sw_activity *own,
                     size_t own_count)
{
    struct sw_balance *balances = sleuth->balances.at;
    for (const struct sw_activity *done = own; done < own + own_count; done++) {
        balances[done->name].unmet_ns += done->ns;
        balances[done->node].net_ns -= done->ns;
    }
    for (struct sw_deed *deed = deeds; deed < deeds + deed_count; deed++) {
        struct sw_activity *done = &deed->activity;
        double common_ns = SW_MIN(done->ns, balances[done->name].unmet_ns);
        balances[done->name].unmet_ns -= common_ns;
        balances[done->node].net_ns += done->ns;
        balances[done->node].excess_ns += done->ns -= common_ns;
    }
    SW_RESERVE(sleuth->page.shares, sleuth->page.shares.count + deed_count);
    struct sw_share *share = sleuth->page.shares.at + sleuth->page.shares.count;
    for (const struct sw_deed *deed = deeds; deed < deeds + deed_count; deed++) {
        double ns = deed->activity.ns;
        if (deed->activity.name != deed->activity.node && ns > 0)
            ns *= balances[deed->activity.node].net_ns / balances[deed->activity.node].excess_ns;
        *share = (struct sw_share){deed->slot, (float)ns};
        share += ns > 0;
    }
    sleuth->page.shares.count = (size_t)(share - sleuth->page.shares.at);
    for (const struct sw_activity *done = own; done < own + own_count; done++)
        balances[done->name].unmet_ns = balances[done->node].net_ns = 0;
    for (const struct sw_deed *deed = deeds; deed < deeds + deed_count; deed++)
        balances[deed->activity.node].net_ns = balances[deed->activity.node].excess_ns = 0;
}

/* The same where each deed has its node to itself. */
static void subtract_plainly(struct sw_sleuth *sleuth, const struct sw_deed *deeds, size_t deed_count,
                             const struct sw_activity *own, size_t own_count)
{
    struct sw_balance *balances = sleuth->balances.at;
    for (const struct sw_activity *done = own; done < own + own_count; done++)
        balances[done->name].unmet_ns += done->ns;
    SW_RESERVE(sleuth->page.shares, sleuth->page.shares.count + deed_count);
    struct sw_share *shares = sleuth->page.shares.at;
    size_t count = sleuth->page.shares.count;
    for (const struct sw_deed *deed = deeds; deed < deeds + deed_count; deed++) {
        double *unmet_ns = &balances[deed->activity.name].unmet_ns, ns = deed->activity.ns,
               common_ns = SW_MIN(ns, *unmet_ns);
        *unmet_ns -= common_ns;
        shares[count] = (struct sw_share){deed->slot, (float)(ns - common_ns)};
        count += ns > common_ns;
    }
    sleuth->page.shares.count = count;
    for (const struct sw_activity *done = own; done < own + own_count; done++)
        balances[done->name].unmet_ns = 0;
}

static void join(struct sw_sleuth *sleuth, const struct sw_side *side, unsigned from)
{
    struct sw_page *page = &sleuth->page;
    const struct sw_draft *draft = &sleuth->drafts.at[page->first_places.at[from] + side->ticket];
    struct sw_half *half = &page->halves.at[draft->half];
    half->cause.node = side->node;
    half->uncovered = side->uncovered;
    /* To another process, a master's waits for its team are part of its work, and only their excess is a delay. */
    double waits_ns =
        draft->waited.ns - (draft->same_process ? 0 : SW_MIN(side->in_teams_ns, draft->waited.in_teams_ns));
    half->cause.waits_ns = SW_MAX(waits_ns, 0);
    half->cause.wait_weight = draft->waited.ns > 0 ? half->cause.waits_ns / draft->waited.ns : 0;
    if (draft->count) {
        const struct sw_activity *activities =
            side->count ? (const struct sw_activity *)sleuth->activities->in[from]->at + side->first
                        : &(struct sw_activity){0};
        half->cause.first_delay = (uint32_t)page->shares.count;
        struct sw_deed *deeds = sleuth->deeds.at + draft->first;
        if (draft->shares_nodes)
            subtract(sleuth, deeds, draft->count, activities, side->count);
        else
            subtract_plainly(sleuth, deeds, draft->count, activities, side->count);
        half->cause.delays = (uint32_t)page->shares.count - half->cause.first_delay;
    }
    if (half->cause.waits_ns > 0 && !side->uncovered) {
        double ns =
            sw_blamed_share(sleuth->causes, half, half->ns, sw_excess_ns(half, page->shares.at)) * half->cause.waits_ns;
        *SW_POST(sleuth->splits, from, struct sw_split) = (struct sw_split){SW_MIN(ns, half->ns), side->receipt};
    }
}

#define PAGE_LISTS(X) X(halves) X(shares) X(lanes) X(first_places)

struct sw_error *sw_join_sides(struct sw_sleuth *sleuth)
{
    SW_EACH_ARRIVED (struct sw_side, side, from, sleuth->sides)
        join(sleuth, side, from);
    sleuth->deeds.count = 0;
    struct sw_page *page = &sleuth->page;
#define PUSH(list)                                                                                                     \
    sw_spill_add(&sleuth->spill, page->list.at, page->list.count * sizeof *page->list.at);                             \
    page->list.count = 0;
    PAGE_LISTS(PUSH)
    return sw_spill_end_page(&sleuth->spill);
}

struct sw_error *sw_page_back(struct sw_sleuth *sleuth, struct sw_page *page)
{
    SW_TRY(sw_spill_turn_back(&sleuth->spill));
    size_t size;
#define TAKE(list)                                                                                                     \
    page->list.at = sw_spill_take(&sleuth->spill, &size);                                                              \
    page->list.count = size / sizeof *page->list.at;
    PAGE_LISTS(TAKE)
    return NULL;
}

/* In the order of the waits and not of their splits, so that the sums do not depend on who posted those. */
void sw_take_splits(struct sw_sleuth *sleuth)
{
    SW_EACH_ARRIVED (struct sw_split, split, from, sleuth->splits)
        sleuth->receipts.at[split->receipt].indirect_ns = split->indirect_ns;
    SW_EACH (receipt, sleuth->receipts) {
        struct sw_tab *tab = &receipt->follower->tabs.at[receipt->tab];
        tab->ns += receipt->ns;
        *sw_tab_part(tab, SW_PART_DIRECT) += receipt->ns - receipt->indirect_ns;
        *sw_tab_part(tab, SW_PART_INDIRECT) += receipt->indirect_ns;
    }
    sleuth->receipts.count = 0;
}

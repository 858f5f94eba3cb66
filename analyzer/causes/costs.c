#include "causes/costs.h"

/* The report asks for the root causes of this many of the largest pairs of metric and call path. */
enum { OWN_CLASSES = 12 };

struct total {
    struct sw_wait_class of;
    uint64_t ns; /* whole, so that the order of the sum does not matter */
};

typedef SW_VEC(struct total) totals;

static int by_class(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    return SW_ORDER(sw_pair(a->of.metric, a->of.node), sw_pair(b->of.metric, b->of.node));
}

static int by_size(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    return a->ns != b->ns ? SW_ORDER(b->ns, a->ns) : by_class(a, b);
}

static void add_up(totals *all)
{
    size_t kept = 0;
    SW_SORT(*all, by_class);
    SW_EACH (total, *all)
        if (kept && by_class(&all->at[kept - 1], total) == 0)
            all->at[kept - 1].ns += total->ns;
        else
            all->at[kept++] = *total;
    all->count = kept;
}

static struct sw_wait_class class_of(const struct sw_follower *follower, const struct sw_tab *tab)
{
    return (struct sw_wait_class){tab->metric, follower->track.timeline->slots.at[tab->slot].node};
}

void sw_costs_init(struct sw_costs *costs, struct sw_causes *causes)
{
    struct sw_follower *followers = causes->followers, *end = followers + causes->roster->locations.count;
    *costs = (struct sw_costs){causes, .bills = sw_calloc(causes->roster->locations.count, sizeof *costs->bills)};
    totals all = {0};
    for (const struct sw_follower *follower = followers; follower < end; follower++)
        SW_EACH (tab, follower->tabs)
            *SW_PUSH(all) = (struct total){class_of(follower, tab), (uint64_t)SW_MIN(tab->ns, 0x1p62)};
    for (unsigned w = 0; w < causes->workers; w++)
        if (causes->sleuths[w].has_idle)
            *SW_PUSH(all) = (struct total){{causes->idle_metric, SW_NONE}};
    add_up(&all);
    SW_CREW_GATHER(causes->crew, SW_TO_ALL, all);
    add_up(&all);
    SW_SORT(all, by_size);
    for (size_t i = 0; i < all.count; i++) {
        struct sw_wait_class of = all.at[i].of, class = {of.metric, i < OWN_CLASSES ? of.node : SW_NONE};
        uint64_t number = sw_map_get(&costs->class_numbers, class.metric, class.node);
        if (!number) {
            *SW_PUSH(costs->classes) = class;
            number = sw_map_put(&costs->class_numbers, class.metric, class.node)->value = costs->classes.count;
        }
        sw_map_put(&costs->class_numbers, of.metric, of.node)->value = number;
    }
    free(all.at);
    costs->width = (costs->classes.count + SW_LANES - 1) / SW_LANES * SW_LANES;
    for (const struct sw_follower *follower = followers; follower < end; follower++)
        SW_EACH (tab, follower->tabs) {
            struct sw_wait_class of = class_of(follower, tab);
            tab->class = (uint32_t)sw_map_get(&costs->class_numbers, of.metric, of.node) - 1;
        }
}

/* Shares the value among the parts that samples have split its slot into. */
static void report_value(const struct sw_slot *slots, uint32_t slot, struct sw_cause_value value,
                         const struct sw_cause_taker *taker)
{
    bool is_delay = value.part == SW_PART_SHORT_TERM || value.part == SW_PART_LONG_TERM;
    double rest = 1;
    for (uint32_t i = 0; (is_delay || value.part == SW_PART_CRITICAL_PATH) && i < slots[slot].parts; i++) {
        const struct sw_slot *part = &slots[slots[slot].first_part + i];
        double share = is_delay ? part->delay_share : part->time_share;
        rest -= share;
        if (share > 0)
            taker->value(taker->context, &(struct sw_cause_value){value.part, value.class, part->node, part->name,
                                                                  value.location, value.ns * share});
    }
    value.node = slots[slot].node;
    value.name = slots[slot].name;
    value.ns *= rest;
    if (rest > 1e-9)
        taker->value(taker->context, &value);
}

static void report_location(const struct sw_costs *costs, uint32_t location, const struct sw_cause_taker *taker)
{
    const struct sw_bill *bill = &costs->bills[location];
    const struct sw_follower *follower = &costs->causes->followers[location];
    const struct sw_track *track = &follower->track;
    const struct sw_slot *slots = track->timeline->slots.at;
    size_t classes = costs->width;
#define REPORT(slot, part, class, value)                                                                               \
    if ((value) > 0)                                                                                                   \
    report_value(slots, slot, (struct sw_cause_value){part, class, .location = location, .ns = (value)}, taker)
    for (uint32_t slot = 0; slot < bill->rows.count; slot++)
        for (size_t i = 0; bill->rows.at[slot] && i < SW_PART_DIRECT * classes; i++)
            REPORT(slot, i / classes, (uint32_t)(i % classes), bill->rows.at[slot][i]);
    SW_EACH (tab, follower->tabs)
        for (enum sw_part part = SW_PART_DIRECT; part < SW_PART_OF_WAIT_END; part++)
            REPORT(tab->slot, part, tab->class, *sw_tab_part(tab, part));
    for (uint32_t slot = 0; slot < bill->critical_ns.count; slot++)
        REPORT(slot, SW_PART_CRITICAL_PATH, SW_NONE, bill->critical_ns.at[slot]);
    for (uint32_t slot = 0; slot < track->waiting_ns.count; slot++)
        REPORT(slot, SW_PART_WAITING, SW_NONE, track->waiting_ns.at[slot]);
}

void sw_costs_report(const struct sw_costs *costs, const struct sw_cause_taker *taker)
{
    taker->classes(taker->context, costs->classes.at, costs->classes.count);
    for (uint32_t location = 0; location < costs->causes->roster->locations.count; location++)
        if (costs->causes->followers[location].track.timeline)
            report_location(costs, location, taker);
}

void sw_costs_release(struct sw_costs *costs)
{
    for (struct sw_bill *bill = costs->bills; bill < costs->bills + costs->causes->roster->locations.count; bill++) {
        SW_EACH (row, bill->rows)
            free(*row);
        SW_FREE(bill->rows.at, bill->critical_ns.at);
    }
    SW_FREE(costs->bills, costs->classes.at, costs->class_numbers.entries);
}

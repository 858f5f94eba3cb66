#include "symbols/ranges.h"

#include "util/search.h"

static int compare_ranges(const void *left, const void *right)
{
    const struct sw_range *a = left, *b = right;
    return SW_ORDER(a->start, b->start) ?: SW_ORDER(a->preference, b->preference) ?: SW_ORDER(b->item, a->item);
}

void sw_ranges_sort(sw_ranges *ranges)
{
    SW_SORT(*ranges, compare_ranges);
    uint64_t reach = 0;
    SW_EACH (range, *ranges)
        range->reach = reach = SW_MAX(reach, range->end);
}

uint32_t sw_ranges_find(const sw_ranges *ranges, uint64_t address)
{
    size_t low = SW_FIRST(i, 0, ranges->count, ranges->at[i].start > address);
    while (low-- > 0 && ranges->at[low].reach > address)
        if (ranges->at[low].end > address)
            return ranges->at[low].item;
    return SW_NONE;
}

/* Finds which of many address ranges, which may overlap, holds an address. */
#ifndef SW_SYMBOLS_RANGES_H
#define SW_SYMBOLS_RANGES_H

#include "util/intern.h"

struct sw_range {
    uint64_t start, end;
    uint64_t reach; /* the highest end up to here, once sorted */
    uint32_t item;
    uint32_t preference; /* decides between equal starts */
};

typedef SW_VEC(struct sw_range) sw_ranges;

/* Call it between the last addition and the first search. */
void sw_ranges_sort(sw_ranges *ranges);
/* Of the ranges that hold the address, the item of the one that starts last; or SW_NONE. */
uint32_t sw_ranges_find(const sw_ranges *ranges, uint64_t address);

#endif

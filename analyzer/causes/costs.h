/* What the backward pass finds for each location, and the classes of waits that it keeps apart. */
#ifndef SW_CAUSES_COSTS_H
#define SW_CAUSES_COSTS_H

#include "causes/rates.h"
#include "causes/state.h"

struct sw_bill {
    SW_VEC(double *) rows; /* by slot, each short-term and then long-term by class; NULL until charged */
    SW_VEC(double) critical_ns;
};

struct sw_costs {
    const struct sw_causes *causes;
    SW_VEC(struct sw_wait_class) classes;
    size_t width;                /* of a list by class */
    struct sw_map class_numbers; /* by metric and node: index + 1 */
    struct sw_bill *bills;       /* by location */
};

/* Chooses the classes, and tells each tab its own. */
void sw_costs_init(struct sw_costs *costs, struct sw_causes *causes);
void sw_costs_report(const struct sw_costs *costs, const struct sw_cause_taker *taker);
void sw_costs_release(struct sw_costs *costs);

static inline double *sw_costs_row(const struct sw_costs *costs, struct sw_bill *bill, uint32_t slot)
{
    if (SW_UNLIKELY(slot >= bill->rows.count || !bill->rows.at[slot])) {
        SW_EXTEND(bill->rows, (size_t)slot + 1);
        bill->rows.at[slot] = sw_calloc(SW_PART_DIRECT * costs->width, sizeof(double));
    }
    return bill->rows.at[slot];
}

#endif

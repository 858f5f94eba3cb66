/* What later waits ask of a location's earlier waits, as the backward pass goes down that location's time.
 *
 * A wait that this location caused claims a share of each of the location's own waits since the two last
 * synchronised. The claims in force are kept as a sum, so a wait pays them all at once. */
#ifndef SW_CAUSES_CLAIMS_H
#define SW_CAUSES_CLAIMS_H

#include "util/base.h"

struct sw_claim {
    double key; /* the heap's: the largest is on top */
    double start_ns;
    size_t rates; /* where its own are in the pool */
};

typedef SW_VEC(struct sw_claim) sw_claim_heap;

struct sw_claims { /* zeroed, it is empty */
    sw_claim_heap by_start, by_spread;
    SW_VEC(double) pool; /* the sum of the rates, then those of each claim */
    SW_VEC(size_t) unused;
    size_t purge_at;
};

/* Claims `rates[class]` for each nanosecond waited in calls entered after the start. `spread` is the part of
 * those waits that lives on in the claimant. */
void sw_claims_add(struct sw_claims *claims, double start_ns, const double *rates, size_t width, double spread);
void sw_claims_drop(struct sw_claims *claims, double enter_ns, size_t width);

/* Drops the claims that do not reach down to a call entered at that time. */
static inline void sw_claims_expire(struct sw_claims *claims, double enter_ns, size_t width)
{
    if (claims->by_start.count && claims->by_start.at[0].start_ns >= enter_ns)
        sw_claims_drop(claims, enter_ns, width);
}

/* The sum of the rates, or NULL without claims. */
static inline const double *sw_claims_rates(const struct sw_claims *claims)
{
    return claims->by_start.count ? claims->pool.at : NULL;
}

static inline double sw_claims_largest_spread(const struct sw_claims *claims)
{
    return claims->by_spread.count ? claims->by_spread.at[0].key : 0;
}

void sw_claims_release(struct sw_claims *claims);

#endif

/* Judges a run. Each check adds an object to a list, with the fields that docs/check.md describes. */
#ifndef SW_CHECK_CHECK_H
#define SW_CHECK_CHECK_H

#include "check/budget.h"
#include "check/quantity.h"

struct sw_baselines {
    SW_VEC(struct sw_run) runs;
    SW_VEC(const char *) metrics; /* by default the run time, and the computation of each call path */
    double tolerance;             /* of the baselines' mean */
    double least_share;           /* of the run: a call path may always grow by this much */
};

/* The metrics whose values a comparison needs beside the named ones. Ends with NULL. */
extern const char *const sw_check_metrics[];

/* Adds a check for a partial result and for each partial baseline, which passes only if they are allowed. */
void sw_check_completeness(const struct sw_run *run, const struct sw_baselines *baselines, bool allowed,
                           json_t *checks);
struct sw_error *sw_check_budget(const struct sw_run *run, const struct sw_budget *budget, json_t *checks);
/* Adds the baselines' call paths to the run's cube, so it comes after the budgets. */
struct sw_error *sw_check_baselines(const struct sw_run *run, const struct sw_baselines *baselines, json_t *checks);

/* Adds a check without places, and returns it. Takes over both texts. */
json_t *sw_check_add(json_t *checks, char *name, bool passed, char *message);

#endif

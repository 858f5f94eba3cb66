/* Who sends how much to whom, and who waits for whom: the report's `communication`. All is kept by location, and only
 * that location's worker may add to it. */
#ifndef SW_ANALYSIS_TRAFFIC_H
#define SW_ANALYSIS_TRAFFIC_H

#include <jansson.h>

#include "browse/roster.h"
#include "replay/situations.h"

struct sw_traffic;

struct sw_traffic *sw_traffic_new(const struct sw_roster *roster);
void sw_traffic_free(struct sw_traffic *traffic);

/* That many, each of that size. */
void sw_traffic_add_sends(struct sw_traffic *traffic, int32_t location, int32_t peer_rank, double bytes,
                          uint32_t count);
/* For a wait that involves just the waiter and its cause. */
void sw_traffic_add_wait(struct sw_traffic *traffic, const struct sw_wait *wait);

/* A location's sums as plain data, which the process that joins the results takes in. */
json_t *sw_traffic_export(const struct sw_traffic *traffic, uint32_t location);
void sw_traffic_import(struct sw_traffic *traffic, uint32_t location, const json_t *sums);

/* NULL if there was neither a message nor such a wait between ranks. */
json_t *sw_traffic_describe(const struct sw_traffic *traffic);

#endif

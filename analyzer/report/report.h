/* The report: a JSON document (docs/report.md) that travels in an `attr` of the cube, and its printed forms. */
#ifndef SW_REPORT_REPORT_H
#define SW_REPORT_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "cube/cube.h"
#include "report/page.h"

bool sw_report_is_partial(const json_t *report);
/* Gives the report its version, and cuts its lists to their length. */
void sw_report_finish(json_t *report);
/* Finishes the report, cuts it down further if it is too large, and puts it into the cube. */
void sw_report_store(json_t *report, struct sw_cube *cube);
bool sw_report_is_stored(const struct sw_cube *cube);
struct sw_error *sw_report_load(const struct sw_cube *cube, const char *cube_path, json_t **report);

/* Has only the largest hotspots, except in JSON. */
void sw_report_print(const json_t *report, enum sw_format format, FILE *out);
/* Has all hotspots, with their callers. */
void sw_report_print_full(const json_t *report, enum sw_format format, FILE *out);

#endif

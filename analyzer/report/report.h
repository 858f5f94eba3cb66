/* The report: a JSON document (docs/report.md) that travels in an `attr` of the cube, and its printed forms. */
#ifndef SW_REPORT_REPORT_H
#define SW_REPORT_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "cube/cube.h"

enum sw_format { SW_FORMAT_TEXT, SW_FORMAT_JSON, SW_FORMAT_MARKDOWN };

/* False if there is no format of that name. */
bool sw_format_parse(const char *name, enum sw_format *format);

/* Gives the report its version, cuts it down if it is too large, and puts it into the cube. */
void sw_report_store(json_t *report, struct sw_cube *cube);
struct sw_error *sw_report_load(const char *cube_path, json_t **report);

void sw_report_print(const json_t *report, enum sw_format format, FILE *out);

#endif

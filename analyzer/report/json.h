/* JSON values that cannot fail to be made. */
#ifndef SW_REPORT_JSON_H
#define SW_REPORT_JSON_H

#include <jansson.h>

/* Text that is not UTF-8 is escaped as in a cube. */
json_t *sw_json_text(const char *text);
/* A finite number; a whole one has no decimal point. */
json_t *sw_json_number(double number);

#endif

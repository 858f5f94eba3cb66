#include "report/json.h"

#include <math.h>

#include "cube/text.h"
#include "util/base.h"

json_t *sw_json_text(const char *text)
{
    json_t *plain = json_string(text);
    if (plain)
        return plain;
    SW_AUTOFREE char *escaped = sw_cube_escape(text);
    return json_string(escaped);
}

json_t *sw_json_number(double number)
{
    return fabs(number) < 0x1p53 && number == trunc(number) ? json_integer((json_int_t)number) : json_real(number);
}

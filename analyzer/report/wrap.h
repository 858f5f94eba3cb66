/* Prose for a terminal. */
#ifndef SW_REPORT_WRAP_H
#define SW_REPORT_WRAP_H

#include <stdio.h>

/* Escapes controls and what is not UTF-8. Backslashes stay, since a report's texts may be escaped already. The caller
 * frees the result. */
char *sw_printable(const char *text);

/* Prints a paragraph that starts with `lead` and hangs under its end, in lines of up to 100 columns. Control
 * characters in the text are escaped. */
void sw_print_wrapped(FILE *out, const char *lead, const char *text);

#endif

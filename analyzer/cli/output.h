/* An output file that appears whole or not at all, also when a signal ends the program. */
#ifndef SW_CLI_OUTPUT_H
#define SW_CLI_OUTPUT_H

#include <stdio.h>

#include "stallwatch/error.h"

struct sw_output {
    FILE *file;
    char *path, *temporary;
};

/* Open it before long work, so that an unwritable place is reported at once. */
struct sw_error *sw_output_open(const char *path, struct sw_output *output);
/* Puts the file in its place. */
struct sw_error *sw_output_commit(struct sw_output *output);
/* Discards what was not committed. Accepts a zeroed output, and one that failed to open. */
void sw_output_close(struct sw_output *output);

#endif

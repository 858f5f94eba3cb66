/* The process's file. The caller holds the process's lock. Calls that can fail return 0 or an errno value. */
#ifndef SW_CORE_OUTFILE_H
#define SW_CORE_OUTFILE_H

#include <errno.h>

#include "stallwatch/defs.h"
#include "util/base.h"

/* The error when --max-size allows no more. */
#define SWC_AT_MAX_SIZE E2BIG

/* The prefix must stay in place. `writes_seldom` gives more memory to what waits to be written. */
void swc_outfile_start(const char *prefix, bool writes_seldom);
bool swc_outfile_exists(void);
int swc_outfile_create(void);
/* An sw_write_fn. Blocks wait in memory until that is full, or until swc_outfile_write(). */
int swc_outfile_add(void *unused, const void *bytes, size_t size);
int swc_outfile_write(void);
/* Writes what it still can, and then the facts. The first definition is the process's, for a file that lacks it. */
void swc_outfile_abandon(const struct sw_def *defs, size_t count);
void swc_outfile_close(void);

#endif

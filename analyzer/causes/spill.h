/* A stack of records that keeps only its top in memory, and the rest in an unnamed file in TMPDIR. */
#ifndef SW_CAUSES_SPILL_H
#define SW_CAUSES_SPILL_H

#include <stdio.h>

#include "util/base.h"

struct sw_spill { /* zeroed, it is empty */
    SW_VEC(char) top;
    SW_VEC(size_t) blocks; /* the size of each in the file */
    FILE *file;
    uint64_t file_size;
};

/* Room for a record, aligned to 8 like its size. It lasts until the next call. */
struct sw_error *sw_spill_push(struct sw_spill *spill, size_t size, void **record);
/* The last record that is left, or NULL. It lasts until the next call. */
struct sw_error *sw_spill_pop(struct sw_spill *spill, const void **record);
void sw_spill_release(struct sw_spill *spill);

#endif

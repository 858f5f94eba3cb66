/* Numbers distinct byte strings from 0 in the order they are first seen, and keeps a copy of each. With an
 * array indexed by that number it serves as a map. Zeroed, a table is empty. */
#ifndef SW_UTIL_INTERN_H
#define SW_UTIL_INTERN_H

#include "util/base.h"

#define SW_NONE UINT32_MAX

struct sw_intern_key {
    const void *bytes; /* stays in place, is aligned to 8 and is followed by a NUL */
    uint32_t size, hash;
};

struct sw_intern {
    SW_VEC(struct sw_intern_key) keys;
    uint32_t *buckets;
    size_t bucket_count;
    SW_VEC(char *) blocks;
    size_t block_size, block_used;
};

/* The key's number; it is new if it equals the earlier `keys.count`. Struct keys must have no padding. */
uint32_t sw_intern(struct sw_intern *table, const void *key, size_t size);
/* The key's number, or SW_NONE. */
uint32_t sw_intern_find(const struct sw_intern *table, const void *key, size_t size);
/* The table's own copy of the text; NULL counts as empty. */
const char *sw_intern_text(struct sw_intern *table, const char *text);
void sw_intern_release(struct sw_intern *table);

#endif

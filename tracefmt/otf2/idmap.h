/* A hash map from OTF2's sparse 64-bit ids to numbers other than 0. Zeroed, it is empty. */
#ifndef SW_OTF2_IDMAP_H
#define SW_OTF2_IDMAP_H

#include "util/base.h"

struct sw_idmap {
    struct sw_idmap_slot {
        uint64_t key, value;
    } * slots;
    size_t count, mask;
};

static inline size_t sw_idmap_home(const struct sw_idmap *map, uint64_t key)
{
    return (size_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32) & map->mask;
}

static inline struct sw_idmap_slot *sw_idmap_slot(const struct sw_idmap *map, uint64_t key)
{
    size_t i = sw_idmap_home(map, key);
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & map->mask;
    return &map->slots[i];
}

/* 0 if the key is not there. */
static inline uint64_t sw_idmap_get(const struct sw_idmap *map, uint64_t key)
{
    return map->slots ? sw_idmap_slot(map, key)->value : 0;
}

/* Returns the value. */
uint64_t sw_idmap_put(struct sw_idmap *map, uint64_t key, uint64_t value);
/* Removes the key and returns what sw_idmap_get() would have. */
uint64_t sw_idmap_take(struct sw_idmap *map, uint64_t key);

#endif

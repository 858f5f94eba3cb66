/* A map from OTF2's sparse 64-bit ids to numbers other than 0. */
#ifndef SW_OTF2_IDMAP_H
#define SW_OTF2_IDMAP_H

#include "util/map.h"

/* 0 if the id is not there. */
static inline uint64_t sw_idmap_get(const struct sw_map *map, uint64_t id) { return sw_map_get(map, id, 0); }

static inline uint64_t sw_idmap_put(struct sw_map *map, uint64_t id, uint64_t value)
{
    return sw_map_put(map, id, 0)->value = value;
}

/* Removes the id and returns what sw_idmap_get() would have. */
static inline uint64_t sw_idmap_take(struct sw_map *map, uint64_t id)
{
    struct sw_map_entry *entry = map->count ? sw_map_probe(map, id, 0) : NULL;
    uint64_t value = entry ? entry->value : 0;
    if (value)
        sw_map_erase(map, entry);
    return value;
}

#endif

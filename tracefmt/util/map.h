/* A hash map from two numbers to one, for entries that come and go on a hot path. Zeroed, it is empty.
 * The value 0 marks a free entry, and a pointer to an entry lasts until the next change. */
#ifndef SW_UTIL_MAP_H
#define SW_UTIL_MAP_H

#include "util/base.h"

struct sw_map_entry {
    uint64_t a, b, value;
};

struct sw_map {
    struct sw_map_entry *entries;
    size_t capacity, count;
};

void sw_map_grow(struct sw_map *map);
void sw_map_erase(struct sw_map *map, struct sw_map_entry *entry);
void sw_map_clear(struct sw_map *map);
void sw_map_release(struct sw_map *map);

static inline uint64_t sw_pair(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

static inline size_t sw_map_home(const struct sw_map *map, uint64_t a, uint64_t b)
{
    uint64_t hash = a * 0x9e3779b97f4a7c15 + b * 0xc2b2ae3d27d4eb4f;
    return ((hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

static inline struct sw_map_entry *sw_map_probe(const struct sw_map *map, uint64_t a, uint64_t b)
{
    size_t i = sw_map_home(map, a, b);
    while (map->entries[i].value && (map->entries[i].a != a || map->entries[i].b != b))
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

/* 0 if the key is not there. */
static inline uint64_t sw_map_get(const struct sw_map *map, uint64_t a, uint64_t b)
{
    return map->count ? sw_map_probe(map, a, b)->value : 0;
}

/* The key's entry. A new one has the value 0, and the caller must give it another. */
static inline struct sw_map_entry *sw_map_put(struct sw_map *map, uint64_t a, uint64_t b)
{
    if (SW_UNLIKELY(2 * map->count >= map->capacity))
        sw_map_grow(map);
    struct sw_map_entry *entry = sw_map_probe(map, a, b);
    map->count += !entry->value;
    entry->a = a;
    entry->b = b;
    return entry;
}

#endif

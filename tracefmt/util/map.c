#include "util/map.h"

void sw_map_grow(struct sw_map *map)
{
    struct sw_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->entries = sw_calloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *sw_map_probe(map, old.entries[i].a, old.entries[i].b) = old.entries[i];
    free(old.entries);
}

/* Later entries of the run move up where they may, so that no probe stops at the hole. */
void sw_map_erase(struct sw_map *map, struct sw_map_entry *entry)
{
    size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        size_t home = sw_map_home(map, map->entries[i].a, map->entries[i].b);
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void sw_map_clear(struct sw_map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void sw_map_release(struct sw_map *map)
{
    free(map->entries);
    *map = (struct sw_map){0};
}

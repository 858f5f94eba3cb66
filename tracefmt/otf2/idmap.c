#include "otf2/idmap.h"

static void grow(struct sw_idmap *map)
{
    struct sw_idmap old = *map;
    map->mask = 2 * old.mask + 1 > 63 ? 2 * old.mask + 1 : 63;
    map->slots = sw_calloc(map->mask + 1, sizeof *map->slots);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].value)
            *sw_idmap_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t sw_idmap_put(struct sw_idmap *map, uint64_t key, uint64_t value)
{
    if (2 * map->count >= map->mask)
        grow(map);
    struct sw_idmap_slot *slot = sw_idmap_slot(map, key);
    map->count += !slot->value;
    *slot = (struct sw_idmap_slot){key, value};
    return value;
}

uint64_t sw_idmap_take(struct sw_idmap *map, uint64_t key)
{
    struct sw_idmap_slot *slot = map->slots ? sw_idmap_slot(map, key) : NULL;
    uint64_t value = slot ? slot->value : 0;
    if (!value)
        return 0;
    size_t hole = (size_t)(slot - map->slots), mask = map->mask;
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - sw_idmap_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) { /* it may move back */
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
    return value;
}

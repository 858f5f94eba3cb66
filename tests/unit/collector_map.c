/* The collector's hash table, which is not part of any library that the tests link. */
#include <criterion/criterion.h>

#include "core/map.c"    // NOLINT(bugprone-suspicious-include)
#include "core/system.c" // NOLINT(bugprone-suspicious-include)

Test(collector_map, agrees_with_an_array_through_growth_and_removals)
{
    enum { KEYS = 3000, STRIDE = 4096 }; /* spaced like handles that are pointers */
    static uintptr_t expected[KEYS];
    struct swc_map map = {0};
    uint64_t random = 1;
    size_t wrong = 0, present = 0;
    for (uintptr_t step = 1; step <= 200000; step++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        uint64_t key = (random >> 33) % KEYS;
        wrong += swc_map_get(&map, key * STRIDE) != expected[key];
        expected[key] = (random >> 20) % 3 ? step : 0;
        wrong += !swc_map_set(&map, key * STRIDE, expected[key]);
    }
    for (size_t key = 0; key < KEYS; key++)
        present += expected[key] != 0;
    cr_expect_eq(wrong, 0);
    cr_expect_eq(map.count, present);
}

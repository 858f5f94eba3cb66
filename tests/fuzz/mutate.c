#include <ctype.h>
#include <jansson.h>

#include "fuzz.h"

#define PICK(array, seed) ((array)[below(SW_COUNT(array), seed)])

static size_t below(size_t limit, unsigned *seed) { return (size_t)rand_r(seed) % limit; }

static size_t replace(uint8_t *data, size_t size, size_t room, struct fuzz_span old, struct fuzz_span new)
{
    if (size - old.size + new.size > room)
        return size;
    fuzz_bytes result = {0};
    size_t start = (size_t)(old.at - data);
    fuzz_append(&result, data, start);
    fuzz_append(&result, new.at, new.size);
    fuzz_append(&result, old.at + old.size, size - start - old.size);
    memcpy(data, result.at, result.count);
    free(result.at);
    return result.count;
}

static int in_line(int c) { return c != '\n'; }

static int in_word(int c) { return isalpha(c) || c == '_'; }

/* Some run of characters of a class; empty if there is none after the place that was drawn. */
static struct fuzz_span some_run(const uint8_t *data, size_t size, int (*belongs)(int), unsigned *seed)
{
    size_t start = below(size, seed);
    while (start < size && !belongs(data[start]))
        start++;
    size_t end = start;
    while (end < size && belongs(data[end]))
        end++;
    while (start && belongs(data[start - 1]))
        start--;
    return (struct fuzz_span){data + start, end - start};
}

static struct fuzz_span some_line(const uint8_t *data, size_t size, unsigned *seed)
{
    struct fuzz_span line = some_run(data, size, in_line, seed);
    line.size += line.at + line.size < data + size;
    return line;
}

static const char *some_number(unsigned *seed)
{
    // clang-format off
    static const char *const numbers[] = {
        "0", "1", "2", "3", "4", "7", "-1", "-2", "0.5", "255", "256", "65535", "65536", "1000000", "16777215",
        "16777216", "2147483647", "2147483648", "4294967295", "4294967296", "9007199254740993", "9223372036854775807",
        "-9223372036854775808", "18446744073709551615", "1e19", "1e308", "-1e308", "1e-320"};
    // clang-format on
    return PICK(numbers, seed);
}

size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    const char *number = some_number(&seed);
    struct fuzz_span old, new = {(const uint8_t *)number, strlen(number)};
    switch (size ? below(8, &seed) : SIZE_MAX) {
    case 0:
        return replace(data, size, room, some_run(data, size, isdigit, &seed), new);
    case 1:
        new = some_run(data, size, isdigit, &seed);
        return replace(data, size, room, some_run(data, size, isdigit, &seed), new);
    case 2:
        new = some_run(data, size, in_word, &seed);
        return replace(data, size, room, some_run(data, size, in_word, &seed), new);
    case 3:
        return replace(data, size, room, some_line(data, size, &seed), (struct fuzz_span){0});
    case 4:
        old = (struct fuzz_span){some_line(data, size, &seed).at, 0};
        return replace(data, size, room, old, some_line(data, size, &seed));
    default:
        return LLVMFuzzerMutate(data, size, room);
    }
}

struct place {
    json_t *container, *value;
    const char *key;
    size_t index;
};

typedef SW_VEC(struct place) places;

static void list_members(json_t *container, places *all)
{
    struct place place = {container};
    json_object_foreach (container, place.key, place.value)
        *SW_PUSH(*all) = place;
    json_array_foreach (container, place.index, place.value)
        *SW_PUSH(*all) = place;
}

/* NULL stands for removal. */
static json_t *some_value(const places *all, unsigned *seed)
{
    static const char *const values[] = {"null", "true", "\"\"", "\"%s\\n|<\"", "[]",
                                         "{}",   "[[]]", "[{}]", "[null]",      ""};
    size_t way = below(3, seed);
    if (way == 0)
        return json_deep_copy(all->at[below(all->count, seed)].value);
    return json_loads(way == 1 ? PICK(values, seed) : some_number(seed), JSON_DECODE_ANY, NULL);
}

size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    json_auto_t *root = json_loadb((const char *)data, size, 0, NULL);
    places all = {0};
    list_members(root, &all);
    for (size_t i = 0; i < all.count; i++)
        list_members(all.at[i].value, &all);
    if (!all.count || below(8, &seed) == 0) {
        free(all.at);
        return fuzz_mutate_text(data, size, room, seed);
    }
    struct place place = all.at[below(all.count, &seed)];
    json_t *value = some_value(&all, &seed);
    free(all.at);
    if (place.key)
        value ? json_object_set_new(place.container, place.key, value) : json_object_del(place.container, place.key);
    else
        value ? json_array_set_new(place.container, place.index, value)
              : json_array_remove(place.container, place.index);
    SW_AUTOFREE char *text = json_dumps(root, JSON_COMPACT);
    return replace(data, size, room, (struct fuzz_span){data, size},
                   (struct fuzz_span){(const uint8_t *)text, text ? strlen(text) : 0});
}

/* A packed event is its code and the time until the next, each in groups of seven bits. */
#include "replay/shelf.h"

enum { MOST_BYTES_AN_EVENT = 3 + 10 };

static inline uint8_t *put(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to = (uint8_t)number;
    return to + 1;
}

static inline uint64_t get(const uint8_t **from)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*from)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static const void *place(char **next, const void *items, size_t size)
{
    const void *copy = size ? memcpy(*next, items, size) : *next;
    *next += size;
    return copy;
}

void sw_shelve(struct sw_shelf *shelf, const struct sw_chunk *whole, struct sw_chunk *part, sw_packed_events *scratch)
{
    size_t kept = SW_MIN(whole->count, SW_SHELF_EVENTS);
    SW_RESERVE(*scratch, whole->count * MOST_BYTES_AN_EVENT + 1);
    uint8_t *end = scratch->at;
    for (size_t i = kept; i < whole->count; i++)
        end = put(put(end, whole->codes[i]), i + 1 < whole->count ? whole->times[i + 1] - whole->times[i] : 0);

    size_t shapes = whole->shape_count * sizeof *whole->shapes, stack = whole->depth * sizeof *whole->stack;
    size_t requests = whole->request_count * sizeof *whole->requests, packed = (size_t)(end - scratch->at);
    size_t channels = whole->channel_count * sizeof *whole->channels;
    size_t size = shapes + stack + requests + channels + kept * (sizeof *whole->times + sizeof *whole->codes) + packed;
    if (size > part->memory_size) {
        free(part->memory);
        part->memory_size = size + size / 32;
        part->memory = sw_realloc(NULL, part->memory_size, 1);
    }
    char *next = part->memory;
    part->count = kept;
    part->shape_count = whole->shape_count;
    part->depth = whole->depth;
    part->request_count = whole->request_count;
    part->channel_count = whole->channel_count;
    part->shapes = place(&next, whole->shapes, shapes);
    part->stack = place(&next, whole->stack, stack);
    part->requests = place(&next, whole->requests, requests);
    part->channels = place(&next, whole->channels, channels);
    part->times = place(&next, whole->times, kept * sizeof *whole->times);
    part->codes = place(&next, whole->codes, kept * sizeof *whole->codes);
    *shelf = (struct sw_shelf){whole->count - kept, kept < whole->count ? whole->times[kept] : 0,
                               place(&next, scratch->at, packed)};
}

void sw_unshelve(struct sw_shelf *shelf, struct sw_chunk *part)
{
    uint64_t *times = (uint64_t *)part->times, time = shelf->next_time;
    uint16_t *codes = (uint16_t *)part->codes;
    const uint8_t *next = shelf->next;
    size_t count = SW_MIN(shelf->left, SW_SHELF_EVENTS);
    for (size_t i = 0; i < count; i++) {
        codes[i] = (uint16_t)get(&next);
        times[i] = time;
        time += get(&next);
    }
    part->count = count;
    *shelf = (struct sw_shelf){shelf->left - count, time, next};
}

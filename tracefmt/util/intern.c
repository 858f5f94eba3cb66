#include "util/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_BLOCK = 256, LARGEST_BLOCK = 1 << 20 };

/* The bucket that holds the key's number plus one, or the empty one where it belongs. */
static uint32_t *bucket_of(const struct sw_intern *table, const void *key, size_t size, uint32_t hash)
{
    size_t mask = table->bucket_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        if (!table->buckets[i])
            return &table->buckets[i];
        const struct sw_intern_key *other = &table->keys.at[table->buckets[i] - 1];
        if (other->hash == hash && other->size == size && (!size || memcmp(other->bytes, key, size) == 0))
            return &table->buckets[i];
    }
}

static void rehash(struct sw_intern *table)
{
    free(table->buckets);
    table->bucket_count = table->bucket_count ? 2 * table->bucket_count : 16;
    table->buckets = sw_calloc(table->bucket_count, sizeof *table->buckets);
    for (size_t i = 0; i < table->keys.count; i++) {
        const struct sw_intern_key *key = &table->keys.at[i];
        *bucket_of(table, key->bytes, key->size, key->hash) = (uint32_t)i + 1;
    }
}

static const void *keep(struct sw_intern *table, const void *key, size_t size)
{
    size_t room = (size + 8) & ~(size_t)7;
    if (table->block_used + room > table->block_size) {
        size_t next = SW_MIN(2 * table->block_size + FIRST_BLOCK, (size_t)LARGEST_BLOCK);
        table->block_size = SW_MAX(room, next);
        table->block_used = 0;
        *SW_PUSH(table->blocks) = sw_calloc(table->block_size, 1);
    }
    char *copy = table->blocks.at[table->blocks.count - 1] + table->block_used;
    table->block_used += room;
    return size ? memcpy(copy, key, size) : copy;
}

uint32_t sw_intern(struct sw_intern *table, const void *key, size_t size)
{
    if (2 * table->keys.count >= table->bucket_count)
        rehash(table);
    uint32_t hash = (uint32_t)XXH3_64bits(key, size);
    uint32_t *bucket = bucket_of(table, key, size, hash);
    if (!*bucket) {
        *SW_PUSH(table->keys) = (struct sw_intern_key){keep(table, key, size), (uint32_t)size, hash};
        *bucket = (uint32_t)table->keys.count;
    }
    return *bucket - 1;
}

uint32_t sw_intern_find(const struct sw_intern *table, const void *key, size_t size)
{
    return table->bucket_count ? *bucket_of(table, key, size, (uint32_t)XXH3_64bits(key, size)) - 1 : SW_NONE;
}

const char *sw_intern_text(struct sw_intern *table, const char *text)
{
    uint32_t number = sw_intern(table, text ? text : "", text ? strlen(text) : 0);
    return table->keys.at[number].bytes;
}

void sw_intern_release(struct sw_intern *table)
{
    SW_EACH (block, table->blocks)
        free(*block);
    free(table->blocks.at);
    free(table->keys.at);
    free(table->buckets);
    *table = (struct sw_intern){0};
}

#include "bytes.h"

#include <sys/mman.h>

enum { PAGE = 4096, LONGEST_NUMBER = 10, SHAPE_FIELDS = 8 };

bool sw_buffer_grow(struct sw_buffer *buffer, size_t capacity)
{
    capacity = (SW_MAX(capacity, 2 * buffer->capacity) + PAGE - 1) & ~(size_t)(PAGE - 1);
    void *bytes = buffer->bytes ? mremap(buffer->bytes, buffer->capacity, capacity, MREMAP_MAYMOVE)
                                : mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void sw_buffer_release(struct sw_buffer *buffer)
{
    if (buffer->bytes)
        munmap(buffer->bytes, buffer->capacity);
    *buffer = (struct sw_buffer){0};
}

void sw_put_bytes(struct sw_buffer *buffer, const void *bytes, size_t size)
{
    void *room = sw_buffer_add(buffer, size);
    if (room && size)
        memcpy(room, bytes, size);
}

void sw_put_uint(struct sw_buffer *buffer, uint64_t value)
{
    uint8_t *at = sw_buffer_room(buffer, LONGEST_NUMBER);
    if (!at)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buffer->size = (size_t)(at - buffer->bytes);
}

static uint64_t fold_sign(int64_t value) { return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0); }

static int64_t unfold_sign(uint64_t value) { return (int64_t)((value >> 1) ^ (0 - (value & 1))); }

void sw_put_int(struct sw_buffer *buffer, int64_t value) { sw_put_uint(buffer, fold_sign(value)); }

void sw_put_shape(struct sw_buffer *buffer, const struct sw_shape *shape)
{
    const uint64_t fields[SHAPE_FIELDS] = {
        shape->id, shape->scope, fold_sign(shape->peer), fold_sign(shape->tag), shape->size, shape->aux,
        shape->op, shape->flags};
    unsigned present = 0;
    for (unsigned i = 0; i < SHAPE_FIELDS; i++)
        present |= (unsigned)(fields[i] != 0) << i;
    sw_put_uint(buffer, shape->kind);
    sw_put_uint(buffer, present);
    for (; present; present &= present - 1)
        sw_put_uint(buffer, fields[__builtin_ctz(present)]);
}

const uint8_t *sw_get_bytes(struct sw_cursor *cursor, uint64_t size)
{
    if (size > sw_cursor_left(cursor)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

uint64_t sw_get_uint(struct sw_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

int64_t sw_get_int(struct sw_cursor *cursor) { return unfold_sign(sw_get_uint(cursor)); }

size_t sw_get_count(struct sw_cursor *cursor)
{
    uint64_t count = sw_get_uint(cursor);
    cursor->failed |= count > sw_cursor_left(cursor);
    return cursor->failed ? 0 : count;
}

void sw_get_shape(struct sw_cursor *cursor, struct sw_shape *shape)
{
    uint64_t fields[SHAPE_FIELDS] = {0};
    uint64_t kind = sw_get_uint(cursor);
    for (uint64_t present = sw_get_uint(cursor); present; present &= present - 1) {
        uint64_t value = sw_get_uint(cursor);
        if (__builtin_ctzll(present) < SHAPE_FIELDS) /* later versions may add fields */
            fields[__builtin_ctzll(present)] = value;
    }
    cursor->failed |= kind > UINT16_MAX;
    *shape = (struct sw_shape){.kind = (uint16_t)kind,
                               .id = (uint32_t)fields[0],
                               .scope = (uint32_t)fields[1],
                               .peer = (int32_t)unfold_sign(fields[2]),
                               .tag = (int32_t)unfold_sign(fields[3]),
                               .size = fields[4],
                               .aux = fields[5],
                               .op = (uint16_t)fields[6],
                               .flags = (uint32_t)fields[7]};
}

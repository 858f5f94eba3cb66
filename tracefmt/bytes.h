/* The format's numbers, strings and shapes, into a buffer and out of a cursor. Both remember a failure, so a
 * caller checks once at the end. */
#ifndef SW_BYTES_H
#define SW_BYTES_H

#include "stallwatch/event.h"
#include "util/base.h"

/* Grows by mmap, so that the writer never calls malloc. Zeroed, it is empty; new memory is zero. */
struct sw_buffer {
    uint8_t *bytes;
    size_t size, capacity;
    bool failed;
};

bool sw_buffer_grow(struct sw_buffer *buffer, size_t capacity);
void sw_buffer_release(struct sw_buffer *buffer);

/* The address of `size` bytes of room at the end, which do not count as used yet; NULL without memory. */
static inline void *sw_buffer_room(struct sw_buffer *buffer, size_t size)
{
    if (SW_UNLIKELY(size >= buffer->capacity - buffer->size) && !sw_buffer_grow(buffer, buffer->size + size + 1))
        return NULL;
    return buffer->bytes + buffer->size;
}

/* The same, but they count as used. */
static inline void *sw_buffer_add(struct sw_buffer *buffer, size_t size)
{
    void *room = sw_buffer_room(buffer, size);
    buffer->size += room ? size : 0;
    return room;
}

/* A buffer as a sparse array: the address of an item, which is zero until set. */
static inline void *sw_buffer_item(struct sw_buffer *buffer, size_t index, size_t item_size)
{
    size_t end = (index + 1) * item_size;
    if (end > buffer->size && !sw_buffer_add(buffer, end - buffer->size))
        return NULL;
    return buffer->bytes + index * item_size;
}

void sw_put_bytes(struct sw_buffer *buffer, const void *bytes, size_t size);
void sw_put_uint(struct sw_buffer *buffer, uint64_t value);
void sw_put_int(struct sw_buffer *buffer, int64_t value);
void sw_put_shape(struct sw_buffer *buffer, const struct sw_shape *shape);

struct sw_cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline size_t sw_cursor_left(const struct sw_cursor *cursor) { return (size_t)(cursor->end - cursor->at); }

/* NULL if there are fewer. */
const uint8_t *sw_get_bytes(struct sw_cursor *cursor, uint64_t size);
uint64_t sw_get_uint(struct sw_cursor *cursor);
int64_t sw_get_int(struct sw_cursor *cursor);
/* The length of a list whose items take a byte or more each; 0 if they cannot all be there. */
size_t sw_get_count(struct sw_cursor *cursor);
void sw_get_shape(struct sw_cursor *cursor, struct sw_shape *shape);

#endif

#include "util/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("stallwatch: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *sw_calloc(size_t count, size_t size) { return checked(calloc(count ? count : 1, size ? size : 1)); }

void *sw_calloc_aligned(size_t count, size_t size)
{
    size *= SW_MAX(count, 1);
    return memset(checked(aligned_alloc(128, size)), 0, size);
}

void *sw_realloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *sw_strdup(const char *text) { return checked(strdup(text)); }

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *sw_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

bool sw_has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

void *sw_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = SW_MAX(needed, *capacity + *capacity / 2 + 4);
    return sw_realloc(items, *capacity, item_size);
}

void sw_zero(void *bytes, size_t size)
{
    enum { PIECE = 1 << 21 }; /* a multiple of the page size */
    char *start = bytes;
    size_t head = (0 - (uintptr_t)start) % PIECE, middle = size > head ? (size - head) / PIECE * PIECE : 0;
    if (middle && madvise(start + head, middle, MADV_DONTNEED) == 0) {
        memset(start + head + middle, 0, size - head - middle);
        size = head;
    }
    memset(start, 0, size);
}

/* An error is its message. */
struct sw_error *sw_error_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return (struct sw_error *)text;
}

const char *sw_error_message(const struct sw_error *error) { return (const char *)error; }

void sw_error_free(struct sw_error *error) { free(error); }

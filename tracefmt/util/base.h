/* Small helpers for the reading side. Allocation failure ends the program with status 2, so nothing here
 * except the macros may be used in the writer or the collector. */
#ifndef SW_UTIL_BASE_H
#define SW_UTIL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "stallwatch/error.h"

#define SW_LIKELY(x) __builtin_expect(!!(x), 1)
#define SW_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define SW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define SW_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Returns early with the error of a call that failed. */
#define SW_TRY(call)                                                                                                   \
    do {                                                                                                               \
        struct sw_error *error_ = (call);                                                                              \
        if (error_)                                                                                                    \
            return error_;                                                                                             \
    } while (0)

void *sw_calloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
/* The same, for items that are aligned to cache lines; their size is a multiple of 128. */
void *sw_calloc_aligned(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *sw_realloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *sw_strdup(const char *text) __attribute__((returns_nonnull));
char *sw_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
bool sw_has_suffix(const char *text, const char *suffix);

#define SW_NEW(type) ((type *)sw_calloc(1, sizeof(type)))

/* Frees each of its arguments. */
#define SW_FREE(...) sw_free_all((void *[]){__VA_ARGS__}, sizeof((void *[]){__VA_ARGS__}) / sizeof(void *))

static inline void sw_free_all(void **pointers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(pointers[i]);
}

static inline void sw_free_at(void *pointer) { free(*(void **)pointer); }
/* Frees a pointer variable at the end of its scope. */
#define SW_AUTOFREE __attribute__((cleanup(sw_free_at)))

/* A growing array; zeroed, it is empty. */
#define SW_VEC(type)                                                                                                   \
    struct {                                                                                                           \
        type *at;                                                                                                      \
        size_t count, capacity;                                                                                        \
    }

void *sw_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));

/* For memory from malloc(). A long stretch takes no room until it is written, so a stray large id costs little. */
void sw_zero(void *bytes, size_t size);

#define SW_RESERVE(vec, needed)                                                                                        \
    ((void)(SW_UNLIKELY((needed) > (vec).capacity) &&                                                                  \
            ((vec).at = sw_vec_grow((vec).at, &(vec).capacity, (needed), sizeof(__typeof__(*(vec).at))))))
/* Adds an uninitialised item and gives its address. */
#define SW_PUSH(vec) (SW_RESERVE(vec, (vec).count + 1), &(vec).at[(vec).count++])
/* Lengthens the array to at least `length` items with zeroed ones. */
#define SW_EXTEND(vec, length)                                                                                         \
    do {                                                                                                               \
        size_t length_ = (length);                                                                                     \
        if (length_ > (vec).count) {                                                                                   \
            SW_RESERVE(vec, length_);                                                                                  \
            sw_zero((vec).at + (vec).count, (length_ - (vec).count) * sizeof(__typeof__(*(vec).at)));                  \
            (vec).count = length_;                                                                                     \
        }                                                                                                              \
    } while (0)
/* Removes the first `length` items. */
#define SW_SHIFT(vec, length)                                                                                          \
    do {                                                                                                               \
        size_t length_ = (length);                                                                                     \
        if (length_ > 0) {                                                                                             \
            (vec).count -= length_;                                                                                    \
            memmove((vec).at, (vec).at + length_, (vec).count * sizeof(__typeof__(*(vec).at)));                        \
        }                                                                                                              \
    } while (0)
#define SW_SORT(vec, compare)                                                                                          \
    ((vec).count > 1 ? qsort((vec).at, (vec).count, sizeof(__typeof__(*(vec).at)), compare) : (void)0)
#define SW_EACH(item, vec)                                                                                             \
    for (__typeof__(*(vec).at) *item = (vec).at; (vec).count && item != (vec).at + (vec).count; item++)

#endif

/* Memory that is never freed, and does not come from malloc. Zeroed, an arena is empty. It has no lock. */
#ifndef SW_CORE_ARENA_H
#define SW_CORE_ARENA_H

#include <sys/mman.h>

#include "core/collector.h"

struct swc_arena {
    char *next;
    size_t left;
};

/* Zeroed and aligned for a pointer; or NULL, and the recording ends. */
static inline void *swc_arena_take(struct swc_arena *arena, size_t size)
{
    enum { BLOCK_BYTES = 1 << 16 };
    size = (size + sizeof(void *) - 1) & -sizeof(void *);
    if (size > arena->left) {
        size_t bytes = SW_MAX(size, BLOCK_BYTES);
        char *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (block == MAP_FAILED) {
            swc_out_of_memory();
            return NULL;
        }
        *arena = (struct swc_arena){block, bytes};
    }
    arena->left -= size;
    arena->next += size;
    return arena->next - size;
}

#endif

#include "functions/x86_64/reserve.h"

#include <capstone.h>
#include <stdio.h>

#include "core/collector.h"

static _Alignas(16) char reserve[1 << 16]; /* several times what one handle takes */
static size_t used;

static void *or_from_reserve(void *memory, size_t size)
{
    if (memory)
        return memory;
    swc_out_of_memory();
    size = (size + 15) & -(size_t)16;
    if (size > sizeof reserve - used)
        return NULL;
    used += size;
    return reserve + used - size;
}

static void *take(size_t size) { return or_from_reserve(malloc(size), size); }

static void *take_zeroed(size_t count, size_t size) { return or_from_reserve(calloc(count, size), count * size); }

static void give_back(void *memory)
{
    if ((uintptr_t)memory - (uintptr_t)reserve >= sizeof reserve)
        free(memory);
}

/* Only cs_disasm() uses realloc, and the patcher does not call that. */
bool swf_reserve_provide(void)
{
    static const cs_opt_mem ways = {take, take_zeroed, realloc, give_back, vsnprintf};
    return !used && cs_option(0, CS_OPT_MEM, (size_t)&ways) == CS_ERR_OK;
}

/* The table of functions. Its pages are only reserved, and it is read without a lock. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "core/arena.h"
#include "functions/functions.h"

struct swf_settings swf_settings;
struct swf_function *swf_functions;
uint32_t *swf_by_address;
static bool locked;
static uint32_t count;

/* It is held briefly and rarely, and a mutex of the C library would pass the collector's wrappers. */
void swf_lock(void)
{
    while (__atomic_exchange_n(&locked, true, __ATOMIC_ACQUIRE))
        sched_yield();
}

void swf_unlock(void) { __atomic_store_n(&locked, false, __ATOMIC_RELEASE); }

bool swf_table_start(void)
{
    size_t size = SWF_MOST_FUNCTIONS * sizeof *swf_functions + SWF_ADDRESS_SLOTS * sizeof *swf_by_address;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    madvise(pages, size, MADV_NOHUGEPAGE);
    if (pthread_atfork(NULL, NULL, swf_unlock) != 0)
        return false;
    swf_functions = pages;
    __atomic_store_n(&swf_by_address, (uint32_t *)(swf_functions + SWF_MOST_FUNCTIONS), __ATOMIC_RELEASE);
    return true;
}

/* From malloc, a leak checker would report it. */
void *swf_keep(size_t size)
{
    static struct swc_arena arena;
    return swc_arena_take(&arena, size);
}

uint32_t swf_function_add(uintptr_t address, const char *symbol)
{
    uint32_t last = __atomic_load_n(&count, __ATOMIC_RELAXED);
    do {
        if (last + 1 == SWF_MOST_FUNCTIONS)
            return 0;
    } while (!__atomic_compare_exchange_n(&count, &last, last + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    char *copy = symbol ? swf_keep(strlen(symbol) + 1) : NULL;
    if (copy)
        memcpy(copy, symbol, strlen(symbol) + 1);
    swf_functions[last + 1] = (struct swf_function){.address = address, .symbol = copy};
    return last + 1;
}

/* A forgotten function's slot is used again, so that a library which is loaded often makes no long chain. */
void swf_function_publish(uint32_t number)
{
    for (uint32_t slot = swf_address_home(swf_functions[number].address);; slot = (slot + 1) % SWF_ADDRESS_SLOTS) {
        uint32_t old = __atomic_load_n(&swf_by_address[slot], __ATOMIC_ACQUIRE);
        if (!swf_functions[old].address &&
            __atomic_compare_exchange_n(&swf_by_address[slot], &old, number, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return;
    }
}

void swf_functions_forget(uintptr_t start, uintptr_t end)
{
    for (uint32_t number = __atomic_load_n(&count, __ATOMIC_RELAXED); number > 0; number--)
        if (swf_functions[number].address - start < end - start)
            swf_functions[number].address = 0;
}

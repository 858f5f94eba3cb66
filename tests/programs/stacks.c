/* Stacks that look alike. Each send's tag says which way the program came. */
#include "scenario.h"

#include <alloca.h>
#include <dlfcn.h>
#include <stdint.h>

static volatile uintptr_t escape; /* keeps an array from being optimised away */

static FRAME void leaf(int tag)
{
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, tag, NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

/* Leaves its array unwritten, so the return addresses of earlier calls stay in it. */
static FRAME void grown(int tag, int bytes)
{
    char array[bytes];
    escape = (uintptr_t)array;
    leaf(tag);
    escape = 0;
}

/* Needs both a frame pointer and a stack that is aligned anew. */
static FRAME void realigned(int tag, int bytes)
{
    _Alignas(64) char block[64];
    escape = (uintptr_t)block;
    escape = (uintptr_t)alloca(bytes);
    grown(tag, 512 - bytes);
}

/* Whatever `bytes` is, the stack pointer at the MPI call is the same. */
#define CALLER(name, tag)                                                                                              \
    static FRAME void name(int bytes, int way)                                                                         \
    {                                                                                                                  \
        escape = (uintptr_t)alloca(bytes);                                                                             \
        if (way)                                                                                                       \
            (way == 1 ? grown : realigned)(tag, way == 1 ? 1024 - bytes : 400 - bytes);                                \
        else                                                                                                           \
            leaf(tag);                                                                                                 \
        escape = 0;                                                                                                    \
    }
CALLER(first_twin, 1)
CALLER(second_twin, 2)

static void lookalikes(void)
{
    unsigned random = 1;
    for (int i = 0; i < 6000; i++) {
        random = random * 1103515245 + 12345;
        (random >> 30 & 1 ? first_twin : second_twin)(16 + 48 * (int)(random >> 16 & 7), i / 2000);
    }
}

static FRAME void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        leaf(0);
}

static void deep(void) { descend(20000); }

/* The two libraries differ only in a function's name, and get the same address. */
static void plugins(void)
{
    void *functions[2];
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(i ? "./b.so" : "./a.so", RTLD_NOW);
        CHECK(library);
        functions[i] = dlsym(library, i ? "plugin_b" : "plugin_a");
        ((void (*)(void))functions[i])();
        dlclose(library);
    }
    CHECK(functions[0] == functions[1]);
}

MAIN(MPI_THREAD_SINGLE, S(lookalikes), S(deep), S(plugins))

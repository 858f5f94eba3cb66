/* Our signal handlers need more room than a thread's stack may have left. Each recording thread gets a stack for them,
 * which is its alternate signal stack unless the program sets one. The program does not see it. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "core/core.h"

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, NEEDED_BYTES = 48 << 10, HANDLER_BYTES = 1024 };

SWC_NEXT(sigaltstack)

static SWC_THREAD_LOCAL char *own; /* its lowest address */
static char *spares[16];           /* of ended threads: mapping one costs more than a short thread does */

static int use_own(stack_t *old) { return next_sigaltstack()(&(stack_t){own, 0, STACK_BYTES}, old); }

static char *take_pages(void)
{
    char *pages = NULL;
    for (size_t i = 0; i < SW_COUNT(spares) && !pages; i++)
        pages = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQ_REL);
    if (!pages && (pages = swc_pages_new(GUARD_BYTES + STACK_BYTES)))
        mprotect(pages, GUARD_BYTES, PROT_NONE);
    return pages;
}

void swc_signal_stack_provide(void)
{
    char *pages = own ? NULL : take_pages();
    if (!pages)
        return;
    own = pages + GUARD_BYTES;
    stack_t current;
    if (next_sigaltstack()(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        use_own(NULL);
}

void swc_signal_stack_release(void)
{
    stack_t current;
    if (!own || next_sigaltstack()(NULL, &current) != 0 ||
        (current.ss_sp == own && next_sigaltstack()(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    char *pages = own - GUARD_BYTES;
    own = NULL;
    for (size_t i = 0; i < SW_COUNT(spares) && pages; i++)
        pages = __atomic_exchange_n(&spares[i], pages, __ATOMIC_ACQ_REL);
    swc_pages_free(pages, GUARD_BYTES + STACK_BYTES);
}

struct errand {
    void (*function)(void *);
    void *data;
    stack_t programs;
    bool replaced;
};

/* The kernel would take the program's stack for unused now, and put the frame of a fault over that of our signal. */
__attribute__((unused)) static void run_errand(void *data)
{
    struct errand *errand = data;
    errand->replaced = use_own(&errand->programs) == 0;
    errand->function(errand->data);
}

bool swc_signal_stack_run(void (*function)(void *), void *data)
{
    struct errand errand = {function, data};
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool on_own = here - (uintptr_t)own < STACK_BYTES;
#if SWC_SWITCHES_STACKS
    if (own && !on_own) {
        swc_call_on_stack(run_errand, &errand, own + STACK_BYTES);
        if (errand.replaced)
            next_sigaltstack()(&errand.programs, NULL);
        return true;
    }
#endif
    if (!on_own)
        next_sigaltstack()(NULL, &errand.programs);
    if (here - (uintptr_t)(on_own ? own : errand.programs.ss_sp) < NEEDED_BYTES)
        return false;
    function(data);
    return true;
}

/* The kernel accepts a stack that is too small for the registers of today's processors, until a signal comes. */
static bool is_too_small(const stack_t *stack)
{
    enum { AT_LEAST_SIGNAL_STACK = 51, USUAL_FRAME_BYTES = 3584 };
    size_t frame = getauxval(AT_LEAST_SIGNAL_STACK);
    return stack->ss_size < SW_MIN(frame ? frame : USUAL_FRAME_BYTES, USUAL_FRAME_BYTES) + HANDLER_BYTES;
}

SW_API int sigaltstack(const stack_t *stack, stack_t *old)
{
    static SWC_THREAD_LOCAL stack_t small; /* the program's, for which ours stands */
    if (!own)
        return next_sigaltstack()(stack, old);
    sigset_t ours, mask;
    sigemptyset(&ours);
    sigaddset(&ours, SWC_SAMPLE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &ours, &mask);
    stack_t before, wanted = stack ? *stack : (stack_t){0};
    int result = next_sigaltstack()(stack, &before);
    SWC_KEEP_ERRNO;
    if (result == 0 && old && before.ss_sp == own)
        *old = (stack_t){small.ss_sp, small.ss_size ? before.ss_flags : SS_DISABLE, small.ss_size};
    else if (result == 0 && old)
        *old = before;
    if (result == 0 && stack) {
        bool disabled = wanted.ss_flags & SS_DISABLE;
        small = !disabled && is_too_small(&wanted) ? wanted : (stack_t){0};
        if (disabled || small.ss_size)
            use_own(NULL);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return result;
}

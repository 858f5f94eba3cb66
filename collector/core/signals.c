/* Flushes before a signal ends the process. Our handler stands in for the default action and for nothing else,
 * and the program sees SIG_DFL in its place. A crash handler that restores the default and raises the signal
 * again therefore gets to us too. */
#include "core/core.h"

SWC_NEXT(sigaction)
SWC_NEXT(signal)

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1,
                                    SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};
static bool watching;

static void flush_and_die(int number)
{
    SWC_KEEP_ERRNO;
    swc_process_flush();
    next_sigaction()(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number); /* delivered when the handler returns, so a core file shows the original place */
}

static void stand_in(int number)
{
    bool fatal = false;
    for (size_t i = 0; i < SW_COUNT(fatal_signals); i++)
        fatal |= fatal_signals[i] == number;
    struct sigaction current, ours = {.sa_handler = flush_and_die, .sa_flags = SA_RESTART};
    sigfillset(&ours.sa_mask);
    if (fatal && __atomic_load_n(&watching, __ATOMIC_RELAXED) && next_sigaction()(number, NULL, &current) == 0 &&
        current.sa_handler == SIG_DFL)
        next_sigaction()(number, &ours, NULL);
}

void swc_signals_watch(void)
{
    __atomic_store_n(&watching, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < SW_COUNT(fatal_signals); i++)
        stand_in(fatal_signals[i]);
}

SW_API int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    bool to_default = action && action->sa_handler == SIG_DFL;
    int result = next_sigaction()(number, action, old);
    if (result == 0 && old && old->sa_handler == flush_and_die)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    if (result == 0 && to_default)
        stand_in(number);
    return result;
}

SW_API sighandler_t signal(int number, sighandler_t handler)
{
    sighandler_t old = next_signal()(number, handler);
    if (old != SIG_ERR && handler == SIG_DFL)
        stand_in(number);
    return old == flush_and_die ? SIG_DFL : old;
}

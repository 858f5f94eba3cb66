/* Preloaded: sets CLOCK_MONOTONIC back by ten seconds, once, after the process has run for a while. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    static double start;
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result != 0 || clock != CLOCK_MONOTONIC || strcmp(program_invocation_short_name, "delays") != 0)
        return result;
    double seconds = (double)now->tv_sec + (double)now->tv_nsec / 1e9;
    start = start > 0 ? start : seconds;
    now->tv_sec -= seconds > start + 1.2 ? 10 : 0;
    return result;
}

/* A test program is a list of scenarios, of which its first argument picks one. */
#ifndef SCENARIO_H
#define SCENARIO_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
/* Keeps a function's frame on the stack of the calls that it makes. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _Exit(99)))

struct scenario {
    const char *name;
    void (*run)(void);
};

static int rank, size;

/* Stands in for computation: sleeping keeps the timing on few cores. */
static inline void work(int milliseconds)
{
    struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&span, &span) != 0) {
    }
}

static inline void start_mpi(int level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    CHECK(provided >= level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

static inline void run_scenario(const struct scenario *scenarios, const char *name)
{
    while (scenarios->name && strcmp(scenarios->name, name) != 0)
        scenarios++;
    CHECK(scenarios->name);
    scenarios->run();
}

#define S(function)                                                                                                    \
    {                                                                                                                  \
#function, function                                                                                            \
    }
#define MAIN(level, ...)                                                                                               \
    int main(int argc, char **argv)                                                                                    \
    {                                                                                                                  \
        CHECK(argc > 1);                                                                                               \
        start_mpi(level);                                                                                              \
        run_scenario((struct scenario[]){__VA_ARGS__, {0}}, argv[1]);                                                  \
        return MPI_Finalize();                                                                                         \
    }

#endif

/* Calls MPI through an inlined function, from two lines of another, and through a shared library.
 * The tests find lines by the comments. */
#include <mpi.h>

#ifndef TWICE
#define TWICE twice
#endif

void library_entry(void);

/* Work after a call keeps it from becoming a jump. */
static volatile int calls;

__attribute__((always_inline)) static inline void inlined(void) /* inlined begins */
{
    MPI_Bcast(&(int){0}, 1, MPI_INT, 0, MPI_COMM_WORLD); /* inlined calls */
}

__attribute__((noinline)) static void TWICE(void) /* twice begins */
{
    MPI_Barrier(MPI_COMM_WORLD); /* first barrier */
    MPI_Barrier(MPI_COMM_WORLD); /* second barrier */
    calls++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    inlined(); /* main calls inlined */
    TWICE();   /* main calls twice */
    library_entry();
    MPI_Finalize();
    return 0;
}

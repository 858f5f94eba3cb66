/* A shared library whose static function follows an exported one, so that stripping leaves it the wrong neighbour. */
#include <mpi.h>

static volatile int calls;
static void hidden(void);

void library_entry(void)
{
    hidden(); /* entry calls hidden */
    calls++;
}

__attribute__((noinline)) static void hidden(void)
{
    int in = 1, out;
    MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* hidden calls */
    calls += out;
}

/* Functions whose last call an optimising compiler turns into a jump. The tests find lines by the comments. */
#include <mpi.h>

int value, sum;

__attribute__((noinline)) void either(int which)
{
    if (which)
        MPI_Barrier(MPI_COMM_WORLD); /* barrier */
    else
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD); /* broadcast */
}

__attribute__((noinline)) void reduce(void)
{
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* reduces */
    value++;
}

__attribute__((noinline)) void forward(void)
{
    value++;
    reduce(); /* forwards */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    either(argc);     /* first */
    either(argc - 1); /* second */
    forward();        /* third */
    MPI_Finalize();
    return 0;
}

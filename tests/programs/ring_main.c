/* Starts MPI in C for the Fortran code of ring.F90. */
#include <mpi.h>

void exchange(void);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    exchange();
    return MPI_Finalize();
}

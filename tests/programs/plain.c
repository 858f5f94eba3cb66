/* A program without mpi.h. With -DFOREIGN it is instead an MPI library that nobody knows. */
#include <stdio.h>

#ifdef FOREIGN
int PMPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return puts("foreign MPI") < 0;
}
int MPI_Init(int *argc, char ***argv) __attribute__((weak, alias("PMPI_Init")));

#elif defined(CALL_INIT)
int MPI_Init(int *argc, char ***argv);
int main(int argc, char **argv) { return MPI_Init(&argc, &argv); }

#else
int main(void) { return puts("plain") < 0; }
#endif

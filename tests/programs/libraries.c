/* Small shared libraries. A macro says which one is built. */
#include <mpi.h>
#include <stdio.h>

#if defined(PLUGIN)
int PLUGIN(void) { return MPI_Barrier(MPI_COMM_SELF) + 1; }

#elif defined(LIFECYCLE)
/* Its constructor runs before the collector's, and its destructor after it. */
__attribute__((constructor)) static void start(void) { MPI_Init(NULL, NULL); }
__attribute__((destructor)) static void stop(void) { MPI_Finalize(); }

#elif defined(TOOL)
int MPI_Finalize(void)
{
    fputs("the other tool ran\n", stdout);
    return PMPI_Finalize();
}
#endif

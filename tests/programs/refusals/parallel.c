/* As local.c, for MPI, or with SHMEM defined for OpenSHMEM. Any number of ranks may run it. */
#include <stdio.h>

#ifdef SHMEM
#include <shmem.h>

int main(void)
{
    static long value, sync[SHMEM_BARRIER_SYNC_SIZE];
    shmem_init();
    shmem_long_p(&value, 5, shmem_my_pe());
    shmem_barrier(shmem_my_pe(), 0, 1, sync);
    printf("%ld\n", value);
    shmem_finalize();
    return 0;
}
#else
#include <mpi.h>

enum { REQUESTS = 150 };

static long exchange(MPI_Comm ring)
{
    int from, to, sent[REQUESTS], received[REQUESTS];
    MPI_Request requests[2 * REQUESTS];
    MPI_Message message;
    MPI_Cart_shift(ring, 0, 1, &from, &to);
    for (int i = 0; i < REQUESTS; i++) {
        sent[i] = i;
        MPI_Irecv(&received[i], 1, MPI_INT, from, i, ring, &requests[i]);
        MPI_Send_init(&sent[i], 1, MPI_INT, to, i, ring, &requests[REQUESTS + i]);
    }
    MPI_Startall(REQUESTS, requests + REQUESTS);
    MPI_Waitall(2 * REQUESTS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < REQUESTS; i++)
        MPI_Request_free(&requests[REQUESTS + i]);
    MPI_Isend(&sent[9], 1, MPI_INT, to, 0, ring, &requests[0]);
    MPI_Mprobe(from, 0, ring, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(received, 1, MPI_INT, &message, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    long sum = 0;
    for (int i = 0; i < REQUESTS; i++)
        sum += received[i];
    return sum;
}

int main(void)
{
    int rank, size, *memory;
    MPI_Comm ring;
    MPI_Win window;
    MPI_File file;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &ring);
    long sum = exchange(ring);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, ring);
    MPI_Barrier(MPI_COMM_SELF);
    MPI_Win_allocate(sizeof *memory, 1, MPI_INFO_NULL, ring, &memory, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Put(&size, 1, MPI_INT, rank, 0, 1, MPI_INT, window);
    MPI_Win_unlock(rank, window);
    MPI_Win_free(&window);
    MPI_File_open(ring, "own.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
    MPI_Comm_free(&ring);
    if (rank == 0)
        printf("%ld\n", sum);
    return MPI_Finalize();
}
#endif

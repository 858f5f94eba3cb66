/* Communicators and collectives, on four ranks. */
#include "scenario.h"

#include <unistd.h>

static int data[64], sink[64];

static void intercommunicator(void)
{
    MPI_Comm half, inter, merged;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half); /* world ranks 2, 0 and 3, 1 */
    MPI_Intercomm_create(half, 0, WORLD, rank % 2 ? 2 : 3, 5, &inter);
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 0, 1, inter);
    if (rank == 3)
        MPI_Recv(sink, 1, MPI_INT, MPI_ANY_SOURCE, 1, inter, MPI_STATUS_IGNORE);
    MPI_Bcast(data, 3, MPI_INT, rank % 2 ? 1 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL, inter);
    MPI_Intercomm_merge(inter, rank % 2, &merged); /* 2, 0, 3, 1 */
    if (rank == 1)
        MPI_Send(data, 1, MPI_INT, 0, 2, merged);
    if (rank == 2)
        MPI_Recv(sink, 1, MPI_INT, 3, 2, merged, MPI_STATUS_IGNORE);
}

/* For two ranks. */
static void reused_handles(void)
{
    for (int life = 0; life < 1000; life++) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(WORLD, &comm);
        if (rank)
            MPI_Irecv(sink, 1, MPI_INT, 0, 0, comm, &request);
        else
            MPI_Isend(data, 1, MPI_INT, 1, 0, comm, &request);
        if (life == 500)
            MPI_Comm_free(&comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (life != 500)
            MPI_Comm_free(&comm);
    }
}

static void pass_round(MPI_Comm comm, int tag)
{
    int own, members;
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &members);
    MPI_Sendrecv(data, 1, MPI_INT, (own + 1) % members, tag, sink, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm,
                 MPI_STATUS_IGNORE);
}

static void constructors(void)
{
    MPI_Comm comms[8];
    MPI_Group world, some;
    MPI_Request request;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){3, 1}, &some);
    comms[0] = comms[1] = MPI_COMM_NULL;
    for (int i = 0; i < 2 && rank % 2; i++)
        MPI_Comm_create_group(WORLD, some, 4, &comms[i]);
    MPI_Comm_create(WORLD, some, &comms[2]);
    MPI_Comm_idup(WORLD, &comms[3], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_set_name(comms[3], "solver");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[4]);
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &comms[5]);
    MPI_Cart_sub(comms[5], (int[]){1, 0}, &comms[6]);
    comms[7] = MPI_COMM_SELF;
    for (int i = 0; i < 8; i++)
        pass_round(comms[i], i);
}

/* Arguments that MPI ignores on a rank are invalid there. */
static void collectives(void)
{
    const int counts[] = {1, 2, 3, 4}, offsets[] = {0, 8, 16, 24}, own[] = {rank + 1, rank + 1, rank + 1, rank + 1};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    const int root = rank == 1, byte_offsets[] = {0, 32, 64, 96};
    MPI_Datatype at_root = root ? MPI_INT : MPI_DATATYPE_NULL;
    MPI_Barrier(WORLD);
    MPI_Bcast(data, 2, MPI_INT, 1, WORLD);
    MPI_Scatter(data, 2, at_root, sink, 2, MPI_INT, 1, WORLD);
    MPI_Scatterv(data, root ? counts : NULL, offsets, at_root, sink, rank + 1, MPI_INT, 1, WORLD);
    MPI_Reduce(root ? MPI_IN_PLACE : data, sink, 2, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Gather(data, 2, MPI_INT, sink, 2, at_root, 1, WORLD);
    MPI_Gatherv(data, rank + 1, MPI_INT, sink, root ? counts : NULL, offsets, at_root, 1, WORLD);
    MPI_Allreduce(data, sink, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, sink, 2, MPI_INT, WORLD);
    MPI_Allgatherv(data, rank + 1, MPI_INT, sink, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoall(data, 2, MPI_INT, sink, 2, MPI_INT, WORLD);
    MPI_Alltoallv(data, counts, offsets, MPI_INT, sink, own, offsets, MPI_INT, WORLD);
    MPI_Alltoallw(data, counts, byte_offsets, ints, sink, own, byte_offsets, ints, WORLD);
    MPI_Reduce_scatter(data, sink, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(data, sink, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(data, sink, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(data, sink, 2, MPI_INT, MPI_SUM, WORLD);
}

static void late_iallreduce(void)
{
    MPI_Request request;
    MPI_Barrier(WORLD);
    work(rank == 1 ? 200 : 0);
    MPI_Iallreduce(data, sink, 2, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void neighbours(void)
{
    MPI_Comm line, circle;
    MPI_Request request;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(data, 1, MPI_INT, sink, 1, MPI_INT, line);
    MPI_Dist_graph_create_adjacent(WORLD, 1, (int[]){(rank + 3) % 4}, (int[]){1}, 1, (int[]){(rank + 1) % 4},
                                   (int[]){1}, MPI_INFO_NULL, 0, &circle);
    MPI_Ineighbor_allgather(data, 3, MPI_INT, sink, 3, MPI_INT, circle, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* For two ranks. */
static void one_sided(void)
{
    MPI_Win window;
    MPI_Group world, other;
    int *memory;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){!rank}, &other);
    MPI_Win_allocate(sizeof data, sizeof *data, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data, 2, MPI_INT, !rank, 0, 2, MPI_INT, window);
    MPI_Put(data, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_post(other, 0, window);
    MPI_Win_start(other, 0, window);
    MPI_Get(sink, 3, MPI_INT, !rank, 0, 3, MPI_INT, window);
    MPI_Win_complete(window);
    for (int done = rank; !done;)
        MPI_Win_test(window, &done);
    if (rank)
        MPI_Win_wait(window);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Accumulate(data, 4, MPI_INT, 1, 0, 4, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(1, window);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(data, sink, MPI_INT, 1, 0, MPI_SUM, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* For two ranks. */
static void files(void)
{
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 40L * rank, data, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 60, sink, 10, MPI_INT, MPI_STATUS_IGNORE); /* meets the end after 20 bytes */
    MPI_File_iread_at_all(file, 0, sink, 3, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    FILE *log = fopen(rank ? "1.log" : "0.log", "w");
    CHECK(log);
    fprintf(log, "rank %d\n", rank);
    fclose(log);
}

/* For one rank, which starts another. */
static void spawn(void)
{
    MPI_Comm other;
    char self[4096] = "";
    MPI_Comm_get_parent(&other);
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(self, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Sendrecv(data, 1, MPI_INT, 0, 0, sink, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&other);
}

MAIN(MPI_THREAD_SINGLE, S(intercommunicator), S(reused_handles), S(constructors), S(collectives), S(late_iallreduce),
     S(neighbours), S(one_sided), S(files), S(spawn))

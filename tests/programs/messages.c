/* Point-to-point communication in all its forms. */
#include "scenario.h"

#include <setjmp.h>

static int data[1024], sink[1024];

static void ring(void)
{
    for (int round = 0; round < 10; round++)
        MPI_Sendrecv(data, 2, MPI_INT, (rank + 1) % size, round, sink, 9, MPI_INT, (rank + size - 1) % size, round,
                     WORLD, MPI_STATUS_IGNORE);
    fputs("ring done\n", stdout);
}

static void shared_handles(void)
{
    MPI_Request requests[102];
    for (int i = 0; i < 100; i++)
        if (rank == 0)
            MPI_Isend(data, 1, MPI_BYTE, 1, 7, WORLD, &requests[i]);
        else
            MPI_Irecv(&sink[i], 1, MPI_BYTE, 0, 7, WORLD, &requests[i]);
    requests[100] = MPI_REQUEST_NULL;
    MPI_Isend(data, 1, MPI_BYTE, MPI_PROC_NULL, 7, WORLD, &requests[101]);
    MPI_Waitall(102, requests, MPI_STATUSES_IGNORE);
    MPI_Recv(sink, 1, MPI_BYTE, MPI_PROC_NULL, 7, WORLD, MPI_STATUS_IGNORE);
}

static void wildcards(void)
{
    MPI_Barrier(WORLD);
    work(100 * rank);
    if (rank)
        MPI_Send(data, rank, MPI_INT, 0, 10 + rank, WORLD);
    for (int i = 1; !rank && i < size; i++)
        MPI_Recv(sink, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

/* Message `tag` has `tag` integers. */
static void send_in_every_mode(void)
{
    static char buffer[4096];
    MPI_Request requests[4];
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Barrier(WORLD);
    MPI_Rsend(data, 1, MPI_INT, 1, 1, WORLD);
    MPI_Irsend(data, 2, MPI_INT, 1, 2, WORLD, &requests[0]);
    MPI_Bsend(data, 3, MPI_INT, 1, 3, WORLD);
    MPI_Ibsend(data, 4, MPI_INT, 1, 4, WORLD, &requests[1]);
    MPI_Ssend(data, 5, MPI_INT, 1, 5, WORLD);
    MPI_Issend(data, 6, MPI_INT, 1, 6, WORLD, &requests[2]);
    MPI_Isend(data, 7, MPI_INT, 1, 7, WORLD, &requests[3]);
    MPI_Request_free(&requests[3]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    for (int tag = 8; tag <= 12; tag++)
        MPI_Send(data, tag, MPI_INT, 1, tag, WORLD);
}

static void receive_in_every_way(void)
{
    MPI_Request requests[9];
    MPI_Status status;
    MPI_Message message;
    int flag = 0, index, count = 0, indices[2];
    for (int tag = 1; tag <= 8; tag++)
        MPI_Irecv(&sink[16 * tag], 16, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    MPI_Wait(&requests[1], &status);
    CHECK(status.MPI_TAG == 1);
    MPI_Waitany(2, &requests[1], &index, MPI_STATUS_IGNORE);
    MPI_Waitsome(2, &requests[2], &count, indices, MPI_STATUSES_IGNORE);
    while (!flag)
        MPI_Test(&requests[4], &flag, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;)
        MPI_Testany(2, &requests[4], &index, &flag, MPI_STATUS_IGNORE);
    for (count = 0; !count;)
        MPI_Testsome(2, &requests[5], &count, indices, MPI_STATUSES_IGNORE);
    for (flag = 0; !flag;)
        MPI_Testall(2, &requests[7], &flag, MPI_STATUSES_IGNORE);

    MPI_Probe(0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(sink, 16, MPI_INT, 0, 9, WORLD, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;)
        MPI_Iprobe(MPI_ANY_SOURCE, 10, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Recv(sink, 16, MPI_INT, 0, 10, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(sink, 16, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;)
        MPI_Improbe(0, 12, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(sink, 16, MPI_INT, &message, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Irecv(sink, 1, MPI_INT, 0, 99, WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void every_form(void)
{
    (rank ? receive_in_every_way : send_in_every_mode)();
    MPI_Sendrecv_replace(sink, 13, MPI_INT, !rank, 13, !rank, 13, WORLD, MPI_STATUS_IGNORE);
}

static void persistent(void)
{
    MPI_Request pair[2];
    MPI_Send_init(data, 3, MPI_INT, !rank, 5, WORLD, &pair[0]);
    MPI_Recv_init(sink, 3, MPI_INT, !rank, 5, WORLD, &pair[1]);
    for (int round = 0; round < 50; round++) {
        if (round % 2) {
            MPI_Startall(2, pair);
        } else {
            MPI_Start(&pair[1]);
            MPI_Start(&pair[0]);
        }
        MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE); /* both are inactive */
    MPI_Request_free(&pair[0]);
    MPI_Request_free(&pair[1]);
}

static void polls(void)
{
    MPI_Request request;
    long failures = -1;
    MPI_Barrier(WORLD);
    if (rank) {
        work(1300);
        MPI_Send(data, 1, MPI_INT, 0, 1, WORLD);
        return;
    }
    MPI_Irecv(sink, 1, MPI_INT, 1, 1, WORLD, &request);
    for (int done = 0, other; !done; failures++) {
        MPI_Iprobe(1, 2, WORLD, &other, MPI_STATUS_IGNORE);
        MPI_Comm_size(WORLD, &other);
        MPI_Wtime();
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    printf("%ld\n", failures);
}

static jmp_buf recovery;

static void jump_out(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    longjmp(recovery, 1);
}

/* Errors on the world stay fatal, so the collector must not cause one there. */
static void errors(void)
{
    static MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(data, 1, MPI_INT, size, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(data, 1, MPI_DATATYPE_NULL, !rank, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(data, -1, MPI_INT, !rank, 0, comm) != MPI_SUCCESS);
    if (rank)
        MPI_Send(data, 8, MPI_INT, 0, 1, comm);
    else
        CHECK(MPI_Recv(sink, 2, MPI_INT, 1, 1, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    if (!setjmp(recovery))
        MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
    MPI_Barrier(WORLD);
}

static long resident_kb(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status && fread(text, 1, sizeof text - 1, status) > 0);
    fclose(status);
    return strtol(strstr(text, "RssAnon:") + strlen("RssAnon:"), NULL, 10);
}

/* Many messages to itself, with sizes and tags that hardly repeat. */
static void flood(void)
{
    for (int i = 0; i < 300000; i++) {
        MPI_Request request;
        MPI_Irecv(sink, 1024, MPI_INT, rank, i % 30011, WORLD, &request);
        MPI_Send(data, i % 61, MPI_INT, rank, i % 30011, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    printf("%ld\n", resident_kb());
}

MAIN(MPI_THREAD_SINGLE, S(ring), S(shared_handles), S(wildcards), S(every_form), S(persistent), S(polls), S(errors),
     S(flood))

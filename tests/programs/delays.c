/* Planted delays, one function for each wait state. The argument picks a set; all but "pair" and "balanced" need
 * 4 ranks. Sleeping stands in for work, so the timing holds on few cores. */
#include <mpi.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
enum { DELAY_MS = 200 };
static int rank, out[64], in[64];
static MPI_Win window;

static void work(int milliseconds)
{
    struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&span, &span) != 0)
        continue;
}

static void delay(int late_rank) { work(rank == late_rank ? DELAY_MS : 0); }

static void late_sender(void)
{
    delay(0);
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 1, WORLD);
    if (rank == 1)
        MPI_Recv(in, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
}

static void late_receiver(void)
{
    delay(3);
    if (rank == 2)
        MPI_Ssend(out, 1, MPI_INT, 3, 2, WORLD);
    if (rank == 3)
        MPI_Recv(in, 1, MPI_INT, 2, 2, WORLD, MPI_STATUS_IGNORE);
}

static void wrong_order(void)
{
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 2, 10, WORLD);
        delay(0);
        MPI_Send(out, 1, MPI_INT, 2, 11, WORLD);
    } else if (rank == 2) {
        MPI_Recv(in, 1, MPI_INT, 0, 11, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 1, MPI_INT, 0, 10, WORLD, MPI_STATUS_IGNORE);
    }
}

/* MPI gives the second message to the second receive, which is waited for first. */
static void reordered(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2 && rank == 0; i++) {
        work(DELAY_MS / 2);
        MPI_Send(out, 1, MPI_INT, 1, 5, WORLD);
    }
    if (rank != 1)
        return;
    MPI_Irecv(in, 1, MPI_INT, 0, 5, WORLD, &requests[0]);
    MPI_Irecv(in + 1, 1, MPI_INT, 0, 5, WORLD, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void probe(void)
{
    delay(1);
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 3, 6, WORLD);
    if (rank == 3) {
        MPI_Probe(MPI_ANY_SOURCE, 6, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 1, MPI_INT, 1, 6, WORLD, MPI_STATUS_IGNORE);
    }
}

static void barrier(void)
{
    delay(3);
    MPI_Barrier(WORLD);
}

static void broadcast(void)
{
    delay(2);
    MPI_Bcast(out, 8, MPI_INT, 2, WORLD);
}

static void reduce(void)
{
    delay(1);
    MPI_Reduce(out, in, 4, MPI_INT, MPI_SUM, 0, WORLD);
}

/* On the even ranks and on the odd ones, each numbered backwards. */
static void allreduce(void)
{
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    delay(0);
    MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_MAX, half);
    MPI_Comm_free(&half);
}

static void scan(void)
{
    delay(2);
    MPI_Scan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
}

static void nonblocking(void)
{
    MPI_Request request;
    delay(1);
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void create_window(void)
{
    delay(3);
    MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &window);
}

static void fence(void)
{
    MPI_Win_fence(0, window);
    delay(0);
    MPI_Put(out, 1, MPI_INT, (rank + 1) % 4, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
}

/* Even ranks are the targets of the odd rank after them. */
static void epoch(int late_to_post, int late_to_complete)
{
    MPI_Group world, partner;
    int other = rank ^ 1;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &other, &partner);
    if (rank % 2 == 0) {
        delay(late_to_post);
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(partner, 0, window);
        MPI_Put(out, 1, MPI_INT, other, 1, 1, MPI_INT, window);
        delay(late_to_complete);
        MPI_Win_complete(window);
    }
    MPI_Group_free(&partner);
    MPI_Group_free(&world);
}

static void late_post(void) { epoch(0, -1); }

static void early_wait(void) { epoch(-1, 3); }

/* The flush makes sure that rank 1 has the lock before rank 2 asks for it. */
static void contended_lock(void)
{
    if (rank == 2)
        MPI_Recv(out, 0, MPI_INT, 1, 7, WORLD, MPI_STATUS_IGNORE);
    if (rank != 1 && rank != 2)
        return;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Accumulate(out, 1, MPI_INT, 0, 2, 1, MPI_INT, MPI_SUM, window);
    if (rank == 1) {
        MPI_Win_flush(0, window);
        MPI_Send(out, 0, MPI_INT, 2, 7, WORLD);
    }
    delay(1);
    MPI_Win_unlock(0, window);
}

static void free_window(void)
{
    delay(2);
    MPI_Win_free(&window);
}

/* Quick messages both ways, from which the ranks' clocks can be compared. */
static void greet(void)
{
    for (int i = 0; i < 20; i++)
        MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 8, in, 1, MPI_INT, 1 - rank, 8, WORLD, MPI_STATUS_IGNORE);
}

static void balanced(void) { work(5 * DELAY_MS); }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*steps[8])(void);
    } sets[] = {{"messages", {late_sender, late_receiver, wrong_order, reordered, probe}},
                {"collectives", {barrier, broadcast, reduce, allreduce, scan, nonblocking}},
                {"onesided", {create_window, fence, late_post, early_wait, contended_lock, free_window}},
                {"pair", {greet, late_sender, greet}},
                {"balanced", {balanced, balanced}}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    for (size_t set = 0; set < sizeof sets / sizeof *sets; set++)
        for (size_t i = 0; argc == 2 && strcmp(argv[1], sets[set].name) == 0 && sets[set].steps[i]; i++) {
            MPI_Barrier(WORLD);
            sets[set].steps[i]();
        }
    return MPI_Finalize();
}

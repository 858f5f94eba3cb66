/* Heat flow in a plate whose rows are dealt out unevenly: the last rank gets three times as many as each of the
 * others, which therefore wait for its border in every step. Run it with --balanced to see the cure. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 512, ROWS_PER_RANK = 512, STEPS = 1000 };

/* Rows 1 to `rows` are this rank's; the first and the last are copies of its neighbours' borders. */
struct strip {
    double (*now)[COLUMNS], (*next)[COLUMNS];
    int rows, above, below;
};

static void exchange_borders(struct strip *strip)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(strip->now[0], COLUMNS, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(strip->now[strip->rows + 1], COLUMNS, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(strip->now[1], COLUMNS, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(strip->now[strip->rows], COLUMNS, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

/* The left edge is held at 100 degrees and the air at 5. Returns the sum of the temperatures. */
static double relax(struct strip *strip)
{
    double(*now)[COLUMNS] = strip->now, (*next)[COLUMNS] = strip->next;
    double sum = 0;
    for (int i = 1; i <= strip->rows; i++) {
        next[i][0] = 100;
        for (int j = 1; j < COLUMNS - 1; j++) {
            next[i][j] = (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1] + 5) * 0.2;
            sum += next[i][j];
        }
    }
    strip->now = next;
    strip->next = now;
    return sum;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int rows = ROWS_PER_RANK;
    if (argc < 2 || strcmp(argv[1], "--balanced") != 0) {
        int small_share = ROWS_PER_RANK * size / (size + 2);
        rows = rank < size - 1 ? small_share : ROWS_PER_RANK * size - small_share * (size - 1);
    }
    struct strip strip = {
        .now = calloc(rows + 2, sizeof *strip.now),
        .next = calloc(rows + 2, sizeof *strip.next),
        .rows = rows,
        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL,
    };
    if (!strip.now || !strip.next) {
        perror("heat");
        MPI_Abort(MPI_COMM_WORLD, 1);
        return 1;
    }

    double sum = 0, total = 0;
    for (int step = 0; step < STEPS; step++) {
        exchange_borders(&strip);
        sum = relax(&strip);
    }
    MPI_Reduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("mean temperature after %d steps: %.4f\n", STEPS, total / ROWS_PER_RANK / size / (COLUMNS - 2));

    free(strip.now);
    free(strip.next);
    MPI_Finalize();
    return 0;
}

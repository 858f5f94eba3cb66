/* Estimates the area of the Mandelbrot set from the points of its upper half. docs/tutorial.md makes it faster. */
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 600, COLUMNS = 1200, MOST_STEPS = 1500 };

#define SIDE (1.25 / ROWS) /* of a point */

/* A point outside the set soon escapes. One inside takes all the steps. */
static int count_row(int row)
{
    int inside = 0;
    for (int column = 0; column < COLUMNS; column++) {
        double real = -2 + (column + 0.5) * SIDE, imaginary = (row + 0.5) * SIDE, x = 0, y = 0;
        int step = 0;
        for (; step < MOST_STEPS && x * x + y * y <= 4; step++) {
            double next_x = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next_x;
        }
        inside += step == MOST_STEPS;
    }
    return inside;
}

int main(int argc, char **argv)
{
    int rank, size, inside = 0, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    for (int row = rank * ROWS / size; row < (rank + 1) * ROWS / size; row++)
        inside += count_row(row);
    MPI_Allreduce(&inside, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    if (rank == 0)
        printf("area: %.3f\n", 2 * total * SIDE * SIDE);
    return MPI_Finalize();
}

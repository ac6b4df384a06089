/* Heat spreading over a plate. Each rank owns a band of rows and swaps its edges with its neighbours at every step. */
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 64, COLUMNS = 1024, STEPS = 500, STEPS_PER_CHECK = 10, EDGE_TAG = 1 };

/* Rows 0 and ROWS + 1 are copies of the neighbours' edges. */
typedef double band[ROWS + 2][COLUMNS];

static void swap_edges(band cells, int above, int below)
{
    MPI_Sendrecv(cells[1], COLUMNS, MPI_DOUBLE, above, EDGE_TAG, cells[ROWS + 1], COLUMNS, MPI_DOUBLE, below, EDGE_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(cells[ROWS], COLUMNS, MPI_DOUBLE, below, EDGE_TAG, cells[0], COLUMNS, MPI_DOUBLE, above, EDGE_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Returns the sum of the squared changes. */
static double relax(band cells)
{
    double change = 0;
    for (int row = 1; row <= ROWS; row++) {
        for (int column = 1; column < COLUMNS - 1; column++) {
            const double vertical = cells[row - 1][column] + cells[row + 1][column];
            const double horizontal = cells[row][column - 1] + cells[row][column + 1];
            const double step = (vertical + horizontal) / 4 - cells[row][column];
            cells[row][column] += step;
            change += step * step;
        }
    }
    return change;
}

int main(int argc, char **argv)
{
    static band cells;
    double residual = 0;
    int rank;
    int ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

    for (int row = 1; row <= ROWS; row++)
        cells[row][0] = 100; /* The left side is kept hot. */

    for (int step = 1; step <= STEPS; step++) {
        swap_edges(cells, above, below);
        const double change = relax(cells);
        if (step % STEPS_PER_CHECK == 0)
            MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }

    if (rank == 0)
        printf("heat: %d steps on %d ranks, residual %.4f\n", STEPS, ranks, residual);
    MPI_Finalize();
    return 0;
}

/* Two ranks bounce a message: pingpong [ROUNDS [BYTES]]. Rank 0 prints the time one way. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DEFAULT_ROUNDS = 200, DEFAULT_BYTES = 64 };

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(int count, char **arguments)
{
    const int rounds = count > 1 ? atoi(arguments[1]) : DEFAULT_ROUNDS;
    const int bytes = count > 2 ? atoi(arguments[2]) : DEFAULT_BYTES;
    char *message = calloc(bytes + 1, 1);
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    const double start = microseconds();
    for (int turn = 0; turn < 2 * rounds; turn++) {
        if (turn % 2 == rank)
            MPI_Send(message, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(message, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        printf("%d bytes: %.1f us one way\n", bytes, (microseconds() - start) / rounds / 2);

    MPI_Finalize();
    free(message);
    return 0;
}

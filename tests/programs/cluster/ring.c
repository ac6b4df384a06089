/*
 * ring [ROUNDS [PAUSE_MS]]: each rank passes 1,000 bytes to the next, ROUNDS times, between two barriers.
 * With PAUSE_MS, before the second barrier it says "paused" and sleeps.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BYTES = 1000, DEFAULT_ROUNDS = 10 };

int main(int argc, char **argv)
{
    static char out[BYTES];
    static char in[BYTES];
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_ROUNDS;

    MPI_Barrier(MPI_COMM_WORLD);
    for (long round = 0; round < rounds; round++) {
        MPI_Request request;
        MPI_Irecv(in, BYTES, MPI_CHAR, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
        MPI_Send(out, BYTES, MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (argc > 2) {
        puts("paused");
        fflush(stdout);
        usleep((useconds_t)strtol(argv[2], NULL, 10) * 1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

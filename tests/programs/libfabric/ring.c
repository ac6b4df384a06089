/* ring COUNT BYTES: each rank passes so many messages to the next. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int count = atoi(argv[1]), size = atoi(argv[2]);
    char *buffers = calloc(2, (size_t)size);
    for (int i = 0; i < count; i++)
        MPI_Sendrecv(buffers, size, MPI_BYTE, (rank + 1) % ranks, 0, buffers + size, size, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(buffers);
    if (rank == 0)
        puts("done");
    return MPI_Finalize();
}

/* Rank 0 exchanges ROUNDS messages of 64 KiB with the last rank. Each rank then prints its rank and the world's size.
 */
#include "../harness/finalize.h"

#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 20, SIZE = 64 << 10 };

int main(int argc, char **argv)
{
    static char buffer[SIZE];
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < ROUNDS && size > 1; round++) {
        if (rank == 0) {
            MPI_Send(buffer, SIZE, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD);
            MPI_Recv(buffer, SIZE, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else if (rank == size - 1) {
            MPI_Recv(buffer, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(buffer, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
    }
    printf("%d of %d\n", rank, size);
    finalize();
    return 0;
}

// Two ranks exchange three messages each way, reduce and synchronise. The other languages' programs do the same.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>
#include <vector>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::vector<int> mine(4, rank + 1);
    std::vector<int> theirs(4);
    for (int i = 0; i < 3; i++) {
        MPI_Request request;
        MPI_Irecv(theirs.data(), 4, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        MPI_Send(mine.data(), 4, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(MPI_IN_PLACE, mine.data(), 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    std::printf("sum %d\n", mine[0]);
    MPI_Finalize();
    return 0;
}

/* Initialises MPI in a constructor, and makes its last calls from atexit. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void finish(void)
{
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("ranks %d\n", count);
    MPI_Finalize();
}

__attribute__((constructor)) static void begin(void)
{
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    atexit(finish);
}

int main(void)
{
    return 0;
}

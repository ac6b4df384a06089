/* A job whose names a pack must be able to hide. With GIVE_UP set, it aborts. */
#include "../harness/finalize.h"

#include <mpi.h>
#include <stdlib.h>

__attribute__((noinline)) static int enrich_unobtainium(void)
{
    int total = 1;
    for (int i = 0; i < 10; i++)
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (getenv("GIVE_UP"))
        MPI_Abort(MPI_COMM_WORLD, 3);
    return total;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int total = enrich_unobtainium();
    finalize();
    return total != 1;
}

/*
 * Each rank prints its rank, its host and the variable USERS_OWN. It sends nothing: after traffic over TCP, Debian's
 * MPICH sometimes hangs in MPI_Finalize, traced or not.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_processor_name(host, &length);
    printf("%d %s %s\n", rank, host, getenv("USERS_OWN") ? getenv("USERS_OWN") : "-");
    MPI_Finalize();
    return 0;
}

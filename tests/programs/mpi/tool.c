/* Another PMPI tool: it counts sends, and passes waits on. */
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm)
{
    sends++;
    return PMPI_Send(buffer, count, type, rank, tag, comm);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    return PMPI_Wait(request, status);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    return PMPI_Waitall(count, requests, statuses);
}

int MPI_Finalize(void)
{
    printf("tool saw %d sends\n", sends);
    return PMPI_Finalize();
}

/* Never calls MPI_Init. Rank 0 sends rank 1 a message, with a large-count call, on a communicator from a session. */
#include <mpi.h>

int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int values[5] = {0};
    int rank;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
#ifdef OPEN_MPI
#define MPI_Send_c MPI_Send /* It has none. */
#endif
    if (rank == 0)
        MPI_Send_c(values, 5, MPI_INT, 1, 0, comm);
    else
        MPI_Recv(values, 5, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    return 0;
}

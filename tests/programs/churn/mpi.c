/* One rank whose requests, communicators, windows and threads come and go. */
#include "churn.h"

#include <mpi.h>
#include <pthread.h>

static int sent, received;

static void waited(void)
{
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Issend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

static void tested(void)
{
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Issend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
    for (int done = 0, indices[2]; done != MPI_UNDEFINED;)
        MPI_Testsome(2, requests, &done, indices, (MPI_Status[2]){0});
}

static void cancelled(void)
{
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void freed_while_pending(void)
{
    MPI_Request request;
    MPI_Issend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void probed(void)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Mprobe(0, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(&received, 1, MPI_INT, &message, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

static void with_nobody(void)
{
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

static void persistent(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    MPI_Recv_init(&received, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Send_init(&sent, 1, MPI_INT, 0, 0, comm, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Comm_free(&comm);
}

static void duplicated(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Iallreduce(&sent, &received, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&comm);
}

static void made_from_a_group(void)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
}

static void window(void)
{
    MPI_Win win;
    MPI_Request request;
    int *memory;
    MPI_Win_allocate(sizeof *memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_lock_all(0, win);
    MPI_Rput(&sent, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void failing(void)
{
    MPI_Request request;
    assert(MPI_Isend(&sent, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request) != MPI_SUCCESS);
}

static void *exchange(void *unused)
{
    waited();
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    assert(!pthread_create(&thread, NULL, exchange, NULL) && !pthread_join(thread, NULL));
}

static int finish_request(MPI_Comm comm, int key, void *request, void *unused)
{
    (void)comm, (void)key, (void)unused;
    return MPI_Wait(request, MPI_STATUS_IGNORE);
}

/* As PETSc and others tidy up when a communicator goes. */
static void waited_in_a_callback(void)
{
    static int key = MPI_KEYVAL_INVALID;
    if (key == MPI_KEYVAL_INVALID)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish_request, &key, NULL);
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Comm_set_attr(comm, key, &request);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHURN(waited, 20000);
    CHURN(tested, 20000);
    CHURN(cancelled, 20000);
    CHURN(freed_while_pending, 20000);
    CHURN(probed, 20000);
    CHURN(with_nobody, 20000);
    CHURN(failing, 20000);
    CHURN(persistent, 4000);
    CHURN(duplicated, 4000);
    CHURN(made_from_a_group, 4000);
    CHURN(waited_in_a_callback, 4000);
    CHURN(window, 500);
    CHURN(threads, 1000);
    MPI_Finalize();
    return 0;
}

/* One rank whose sends are ended inside MPI's callbacks, in every way. It prints how many sends there were. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

enum way { WAIT, WAIT_ALL, TEST, TEST_SOME, FREE, WAYS };
enum { ROUNDS = 100 };

static enum way way;
static MPI_Request send;
static int sends;

static void start_send(void)
{
    static int sent, received;
    MPI_Issend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &send);
    MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sends++;
}

static int end_send(void *unused)
{
    (void)unused;
    int done, index;
    while (send != MPI_REQUEST_NULL) {
        if (way == WAIT)
            MPI_Wait(&send, MPI_STATUS_IGNORE);
        else if (way == WAIT_ALL)
            MPI_Waitall(1, &send, MPI_STATUSES_IGNORE);
        else if (way == TEST)
            MPI_Test(&send, &done, MPI_STATUS_IGNORE);
        else if (way == TEST_SOME)
            MPI_Testsome(1, &send, &done, &index, MPI_STATUSES_IGNORE);
        else
            MPI_Request_free(&send);
    }
    return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)value;
    return end_send(unused);
}

static void end_as_a_communicator_goes(int key)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    start_send();
    MPI_Comm_free(&comm);
}

static int query(void *unused, MPI_Status *status)
{
    (void)unused;
    return MPI_Status_set_cancelled(status, 0);
}

static int cancel(void *unused, int complete)
{
    (void)unused, (void)complete;
    return MPI_SUCCESS;
}

/* The wait that runs the callback has a receive of its own to complete. */
static void end_inside_a_wait(void)
{
    MPI_Request requests[2];
    int sent = 0, received;
    MPI_Grequest_start(query, end_send, cancel, NULL, &requests[0]);
    MPI_Irecv(&received, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(&sent, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    start_send();
    MPI_Grequest_complete(requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    int key;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_attribute, &key, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        way = (enum way)(round % WAYS);
        start_send();
        end_send(NULL);
        end_as_a_communicator_goes(key);
        assert(send == MPI_REQUEST_NULL);
        end_inside_a_wait();
        assert(send == MPI_REQUEST_NULL);
    }
    printf("%d %d\n", sends, ROUNDS);
    MPI_Finalize();
    return 0;
}

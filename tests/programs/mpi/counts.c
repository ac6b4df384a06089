/* Two ranks make known calls of every kind, with known sizes. test_counts.py has the totals. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

enum { TIMES = 10, EMPTY_POLLS = 5000, ROOM = 1024, UNUSED_TAG = 99 };

static int rank;
static int other;
static int out[ROOM];
static int in[ROOM];

/* Everything here goes from rank 0 to rank 1, on a communicator that numbers them the other way round. */
static void messages(MPI_Comm reversed)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    int done = 0;
    if (rank == 0) {
        MPI_Send(out, 3, MPI_INT, 0, 1, reversed);
        MPI_Ssend(out, 5, MPI_INT, 0, 2, reversed);
        MPI_Isend(out, 7, MPI_INT, 0, 3, reversed, &requests[0]);
        MPI_Issend(out, 9, MPI_INT, 0, 4, reversed, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Send(out, 11, MPI_INT, 0, 5, reversed);
        MPI_Send(out, ROOM, MPI_INT, MPI_PROC_NULL, 0, reversed);
        return;
    }
    MPI_Recv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &status);
    assert(status.MPI_SOURCE == 1 && status.MPI_TAG == 1);
    MPI_Recv(in, ROOM, MPI_INT, 1, 2, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 3, reversed, &requests[0]);
    MPI_Irecv(in + 100, 100, MPI_INT, 1, 4, reversed, &requests[1]);
    MPI_Waitany(2, requests, &done, MPI_STATUS_IGNORE);
    MPI_Waitsome(2, requests, &done, (int[2]){0}, MPI_STATUSES_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 5, reversed, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
}

static void persistent(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Send_init(out, 13, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Recv_init(in, ROOM, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    for (int i = 0; i < TIMES; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

/* A freed datatype's handle is used again for one of another size. */
static void datatypes(void)
{
    for (int length = 1; length <= TIMES; length++) {
        MPI_Datatype type;
        MPI_Type_vector(length, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(out, 1, type, other, 0, in, 1, type, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
    }
}

static void polls(void)
{
    MPI_Request request;
    int done;
    MPI_Recv_init(in, 1, MPI_INT, other, UNUSED_TAG, MPI_COMM_WORLD, &request);
    MPI_Startall(1, &request);
    for (int i = 0; i < EMPTY_POLLS; i++) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Iprobe(other, UNUSED_TAG, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

/* Arguments that a rank's call ignores are nonsense on purpose. */
static void collectives(MPI_Comm ring)
{
    const int counts[] = {2, 3};
    const int places[] = {0, 2};
    const int each[] = {rank + 1, rank + 1};
    const int from_each[] = {1, 2};
    MPI_Request request;
    MPI_Bcast(out, 2, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Scatter(out, 4, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
    } else {
        MPI_Gatherv(out, 3, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
        MPI_Scatter(NULL, -1, MPI_DATATYPE_NULL, in, 4, MPI_INT, 0, MPI_COMM_WORLD);
    }
    MPI_Alltoall(out, 5, MPI_INT, in, 5, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallv(out, each, places, MPI_INT, in, from_each, places, MPI_INT, MPI_COMM_WORLD);
    MPI_Neighbor_alltoall(out, 6, MPI_INT, in, 6, MPI_INT, ring);
    MPI_Iallgather(out, 7, MPI_INT, in, 7, MPI_INT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* From rank 1 to rank 0. */
static void one_sided(MPI_Comm reversed)
{
    MPI_Win window;
    MPI_Request request;
    int *memory;
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, reversed, &memory, &window);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Put(out, 17, MPI_INT, 1, 0, 17, MPI_INT, window);
        MPI_Fetch_and_op(out, in, MPI_INT, 1, 100, MPI_SUM, window);
        MPI_Rget(in + 1, 19, MPI_INT, 1, 200, 19, MPI_INT, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(1, window);
    }
    MPI_Win_free(&window);
}

static void error(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int result = MPI_Rsend(out, 1, MPI_INT, ROOM, 0, MPI_COMM_WORLD);
    assert(result != MPI_SUCCESS);
}

static void file(void)
{
    MPI_File handle;
    MPI_File_open(MPI_COMM_WORLD, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &handle);
    MPI_File_write_at_all(handle, rank, out, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_write_at_all_begin(handle, rank, out, 1, MPI_BYTE);
    MPI_File_write_at_all_end(handle, out, MPI_STATUS_IGNORE);
    MPI_File_close(&handle);
}

int main(int argc, char **argv)
{
    MPI_Comm reversed;
    MPI_Comm ring;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    MPI_Comm_split(MPI_COMM_WORLD, 0, other, &reversed);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){1}, 0, &ring);
    for (int i = 0; i < TIMES; i++)
        messages(reversed);
    persistent();
    datatypes();
    polls();
    collectives(ring);
    one_sided(reversed);
    file();
    error();
    MPI_Comm_free(&ring);
    MPI_Comm_free(&reversed);
    MPI_Finalize();
    return 0;
}

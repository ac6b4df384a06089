/* Rank 1 meets an error, which ends in the way that the first argument names. The second names the call. */
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <string>

enum { ROUNDS = 3, LATER_MESSAGES = 10, STATUS = 3 };

static std::string way, call;
static std::jmp_buf recovery;
static int handled;

static void swap_with_self(int count)
{
    static int sent[2], received[2];
    MPI_Request requests[2];
    MPI_Irecv(received, count, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(sent, count, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void handle(MPI_Comm *comm, int *code, ...)
{
    handled++;
    if (way == "abort")
        MPI_Abort(*comm, STATUS);
    if (way == "exit" || way == "abort") /* MPICH 5's MPI_Abort returns */
        std::exit(STATUS);
    else if (way == "throw")
        throw *code;
    else if (way == "jump")
        std::longjmp(recovery, 1);
    else if (way == "wait")
        swap_with_self(2);
}

static void receive_too_little()
{
    int value;
    MPI_Request request;
    if (call == "MPI_Recv") {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (call == "MPI_Waitany") {
        MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Waitany(1, &request, &value, MPI_STATUS_IGNORE);
    } else if (call == "MPI_Waitall") {
        MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    } else {
        MPI_Comm_size(MPI_COMM_WORLD, nullptr);
    }
}

static void survive()
{
    try {
        if (!setjmp(recovery))
            receive_too_little();
    } catch (int) {
    }
}

int main(int argc, char **argv)
{
    int rank, provided, values[2] = {0};
    way = argv[1];
    call = argv[2];
    MPI_Init_thread(&argc, &argv, way == "fatal" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (way != "fatal") {
        MPI_Errhandler handler;
        MPI_Comm_create_errhandler(handle, &handler);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    }
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0)
            MPI_Send(values, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            survive();
    }
    for (int message = 0; message < LATER_MESSAGES; message++) {
        MPI_Request request;
        if (rank == 0) {
            MPI_Send(values, 2, MPI_INT, 1, 1, MPI_COMM_WORLD);
        } else {
            MPI_Irecv(values, 2, MPI_INT, 0, 1, MPI_COMM_WORLD, &request); /* afterwards */
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        std::printf("handled %d\n", handled);
    MPI_Finalize();
    return 0;
}

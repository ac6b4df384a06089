/* polls ROUNDS POLLS: one rank tests a receive POLLS times before it sends the message, with each kind of test. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum kind { TEST, TESTALL, TESTANY, TESTSOME, KINDS };
enum { ROOM = 8, SENT = 3, TAG = 7 };

static long calls[KINDS];

/* Whether the request is over, well or badly. */
static __attribute__((noinline)) int is_over(enum kind kind, MPI_Request *request, MPI_Status *status, int *error)
{
    int done = 0;
    int index = 0;
    if (kind == TEST)
        *error = MPI_Test(request, &done, status);
    else if (kind == TESTALL)
        *error = MPI_Testall(1, request, &done, status);
    else if (kind == TESTANY)
        *error = MPI_Testany(1, request, &index, &done, status);
    else
        *error = MPI_Testsome(1, request, &done, &index, status);
    calls[kind]++;
    return done || *error;
}

static int receive(enum kind kind, int polls, MPI_Status *status)
{
    static int out[SENT];
    static int in[ROOM];
    MPI_Request request;
    int error;
    MPI_Irecv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int i = 0; i < polls; i++)
        assert(!is_over(kind, &request, status, &error));
    MPI_Send(out, SENT, MPI_INT, 0, TAG, MPI_COMM_WORLD);
    while (!is_over(kind, &request, status, &error))
        continue;
    assert(request == MPI_REQUEST_NULL);
    return error;
}

int main(int argc, char **argv)
{
    assert(argc == 3);
    const int rounds = atoi(argv[1]);
    const int polls = atoi(argv[2]);
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (enum kind kind = TEST; kind < KINDS; kind++) {
        for (int round = 0; round < rounds; round++) {
            MPI_Status status = {0};
            assert(receive(kind, polls, round % 2 ? &status : MPI_STATUS_IGNORE) == MPI_SUCCESS);
            assert(round % 2 == 0 || status.MPI_TAG == TAG);
        }
        MPI_Request none = MPI_REQUEST_NULL;
        int error;
        assert(is_over(kind, &none, MPI_STATUS_IGNORE, &error) && !error);
        assert(is_over(kind, NULL, MPI_STATUS_IGNORE, &error) && error);
        printf("%ld\n", calls[kind]);

        MPI_Pcontrol(0);
        receive(kind, polls, MPI_STATUS_IGNORE);
        MPI_Pcontrol(1);
    }
    MPI_Finalize();
    return 0;
}

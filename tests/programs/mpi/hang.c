/* Hangs or dies in the way that the argument names. Each rank prints "ready" just before. Takes 2 ranks, or 8 or more.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 3, POLL_US = 2000, FIELDS = 100 };

static int rank;
static int size;
static int culprit;
static int value;

static void reduce(MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, comm);
}

static void receive(int source, int tag)
{
    MPI_Recv(&value, 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void skip(void)
{
    for (int round = 0; round < ROUNDS; round++)
        if (rank != culprit || round != 1)
            reduce(MPI_COMM_WORLD);
}

static void skip_then_receive(void)
{
    if (rank == culprit)
        receive(0, 0);
    reduce(MPI_COMM_WORLD);
}

static void extra(void)
{
    if (rank == culprit)
        reduce(MPI_COMM_WORLD);
}

static void mismatch(void)
{
    MPI_Request request;
    if (rank != culprit)
        reduce(MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The odd ranks wait for the culprit, and the even ones for them. */
static void busy(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    if (rank == culprit)
        pause();
    reduce(half);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Ranks 2, 4 and 7, or the only two, each receive first from the next. */
static void cycle(void)
{
    if (size == 2)
        receive(1 - rank, 0);
    else if (rank == 2 || rank == 4 || rank == 7)
        receive(rank == 2 ? 4 : rank == 4 ? 7 : 2, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void wrong_tag(void)
{
    if (rank == 0)
        MPI_Send(&value, 1, MPI_INT, culprit, 1, MPI_COMM_WORLD);
    if (rank == culprit)
        receive(0, 2);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void exchange(int polling)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int halo[2];
    for (int side = 0; side < 2; side++) {
        const int neighbour = (rank + (side ? 1 : size - 1)) % size;
        MPI_Irecv(&halo[side], 1, MPI_INT, neighbour, 0, MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(&value, 1, MPI_INT, neighbour, 0, MPI_COMM_WORLD, &requests[2 + side]);
    }
    for (int done = 0; polling && !done; usleep(POLL_US))
        MPI_Testall(4, requests, &done, statuses);
    MPI_Waitall(4, requests, statuses);
}

/* Rank 0 gets many messages from rank 1, but not the last that it expects, which is the culprit's. */
static void many_requests(void)
{
    MPI_Request requests[FIELDS];
    MPI_Status statuses[FIELDS];
    int fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        if (rank == 0)
            MPI_Irecv(&fields[i], 1, MPI_INT, i < FIELDS - 1 ? 1 : culprit, 0, MPI_COMM_WORLD, &requests[i]);
        else if (rank == 1 && i < FIELDS - 1)
            MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        MPI_Waitall(FIELDS, requests, statuses);
    if (rank == culprit)
        pause();
    MPI_Barrier(MPI_COMM_WORLD);
}

static void stop(void)
{
    if (rank == culprit)
        raise(SIGSTOP);
    exchange(0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void poll_in_vain(void)
{
    if (rank == culprit)
        pause();
    exchange(1);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void abort_job(void)
{
    if (rank == culprit)
        MPI_Abort(MPI_COMM_WORLD, 7);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void fault(void)
{
    if (rank == culprit)
        *(volatile char *)"read-only" = 0;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void killed(void)
{
    if (rank == culprit) {
        sleep(1);
        raise(SIGKILL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"skip", skip},
                {"skip-then-receive", skip_then_receive},
                {"extra", extra},
                {"mismatch", mismatch},
                {"busy", busy},
                {"cycle", cycle},
                {"stop", stop},
                {"wrong-tag", wrong_tag},
                {"poll", poll_in_vain},
                {"abort", abort_job},
                {"killed", killed},
                {"fault", fault},
                {"many-requests", many_requests}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    culprit = size == 2 ? 1 : 5;
    reduce(MPI_COMM_WORLD);
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (argc > 1 && strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    MPI_Finalize();
    return 0;
}

/* An operation is an MPI call, in one of the `patterns`. Each thread sends to its own rank, so no peer's timing counts.
 */
#include "rounds.h"

#include <mpi.h>

enum { POLLS = 100 };

static int blocking(MPI_Comm comm, char *out, char *in)
{
    MPI_Send(out, (int)bytes, MPI_BYTE, 0, 0, comm);
    MPI_Recv(in, (int)bytes, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    return 2;
}

static int nonblocking(MPI_Comm comm, char *out, char *in)
{
    MPI_Request request;
    MPI_Irecv(in, (int)bytes, MPI_BYTE, 0, 0, comm, &request);
    MPI_Send(out, (int)bytes, MPI_BYTE, 0, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 3;
}

static int collective(MPI_Comm comm, char *out, char *in)
{
    MPI_Allreduce(out, in, (int)bytes, MPI_BYTE, MPI_BOR, comm);
    return 1;
}

static int polling(MPI_Comm comm, char *out, char *in)
{
    MPI_Request request;
    MPI_Irecv(in, (int)bytes, MPI_BYTE, 0, 0, comm, &request);
    for (int i = 0, index, done; i < POLLS; i++)
        MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    MPI_Send(out, (int)bytes, MPI_BYTE, 0, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return POLLS + 3;
}

static const struct {
    const char *name;
    int (*calls)(MPI_Comm comm, char *out, char *in);
} patterns[] = {{"blocking", blocking}, {"nonblocking", nonblocking}, {"collective", collective}, {"polling", polling}};

static int (*calls)(MPI_Comm comm, char *out, char *in);

struct state {
    MPI_Comm comm;
    char buffers[];
};

static void *open_state(void)
{
    struct state *state = calloc(1, sizeof *state + 2 * bytes);
    state->comm = MPI_COMM_WORLD;
    if (threads > 1)
        MPI_Comm_dup(MPI_COMM_WORLD, &state->comm);
    return state;
}

static int step(void *data)
{
    struct state *state = data;
    return calls(state->comm, state->buffers, state->buffers + bytes);
}

int main(int count, char **arguments)
{
    read_arguments(count, arguments);
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (way_is(patterns[i].name))
            calls = patterns[i].calls;
    if (!calls)
        return 2;
    int provided;
    MPI_Init_thread(&count, &arguments, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    measure();
    MPI_Finalize();
    return 0;
}

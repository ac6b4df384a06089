/*
 * A stand-in for Intel MPI 5, which cannot be had: enough of MPICH's ABI for two ranks to send bytes, and that
 * release's choice among DAPL, OFA and TCP as its users' logs show it.
 */
#include "fabric.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

struct status {
    int count, count_high, source, tag, error;
};
#define STATUS_IGNORE ((struct status *)1)
enum { TYPE_SIZE_SHIFT = 8, TYPE_SIZE_MASK = 0xff };

int MPIR_Dup_fn; /* the mark of an MPICH */

static const struct fabric *fabric;
static int rank;

static const struct fabric *choose_fabric(void)
{
    static const struct fabric *const fabrics[] = {&dapl_fabric, &ofa_fabric, &tcp_fabric};
    const char *wanted = getenv("I_MPI_FABRICS"), *fallback = getenv("I_MPI_FALLBACK");
    if (wanted && strchr(wanted, ':'))
        wanted = strchr(wanted, ':') + 1;
    for (size_t i = 0; i < sizeof fabrics / sizeof *fabrics; i++) {
        if (wanted && strcmp(wanted, fabrics[i]->name) != 0)
            continue;
        if (fabrics[i]->open())
            return fabrics[i];
        /* The real library ended on an assertion here although falling back was its default. */
        if (!fallback || strcmp(fallback, "enable") != 0)
            return NULL;
        wanted = NULL;
    }
    return NULL;
}

#define API(name, parameters)                                              \
    int MPI_##name parameters __attribute__((weak, alias("PMPI_" #name))); \
    int PMPI_##name parameters
#define UNUSED __attribute__((unused))

API(Init, (UNUSED int *count, UNUSED char ***arguments))
{
    const char *given = getenv("PMI_RANK");
    rank = given ? atoi(given) : 0;
    fabric = choose_fabric();
    assert(fabric != NULL);
    fabric->connect(rank);
    return 0;
}

API(Finalize, (void))
{
    char done = 0;
    trade(rank, &done, &done, sizeof done);
    return 0;
}

API(Comm_rank, (UNUSED int communicator, int *result))
{
    *result = rank;
    return 0;
}

API(Comm_size, (UNUSED int communicator, int *result))
{
    *result = 2;
    return 0;
}

static int size_of(int type)
{
    return type >> TYPE_SIZE_SHIFT & TYPE_SIZE_MASK;
}

API(Type_size, (int type, int *result))
{
    *result = size_of(type);
    return 0;
}

API(Get_count, (const struct status *status, int type, int *result))
{
    *result = status->count / size_of(type);
    return 0;
}

API(Get_library_version, (char *version, int *length))
{
    *length = sprintf(version, "Intel(R) MPI Library 5.0 for Linux* OS (stand-in)\n");
    return 0;
}

API(Send, (const void *buffer, int count, int type, UNUSED int peer, UNUSED int tag, UNUSED int communicator))
{
    MUST(count * size_of(type) <= MAX_MESSAGE);
    fabric->send(buffer, (size_t)count * size_of(type));
    return 0;
}

API(Recv, (void *buffer, UNUSED int count, UNUSED int type, UNUSED int peer, int tag, UNUSED int communicator,
           struct status *status))
{
    const size_t size = fabric->receive(buffer);
    if (status != STATUS_IGNORE)
        *status = (struct status){.count = (int)size, .source = !rank, .tag = tag};
    return 0;
}

/* The bytes that a rank contributes to a collective. Only arguments that matter on this rank may be looked at. */
#include "layers/mpi/communicators.h"

enum spread {
    ONCE,          /* a count */
    TO_EACH,       /* a count, for each peer */
    OWN_ITEM,      /* this rank's item of an array of counts */
    SUM,           /* an array of counts */
    SUM_WITH_TYPES /* an array of counts and one of datatypes */
};

/* `count` and `type` are positions in the argument list, like `buffer`. */
struct amount {
    uint8_t spread, count, type;
};

static const struct {
    struct amount usual;
    uint8_t buffer;
    struct amount in_place; /* when `buffer` is MPI_IN_PLACE */
} payloads[] = {
    [PAYLOAD_BCAST] = {{ONCE, 1, 2}, 0, {ONCE, 1, 2}},
    [PAYLOAD_REDUCE] = {{ONCE, 2, 3}, 0, {ONCE, 2, 3}},
    [PAYLOAD_REDUCE_SCATTER_BLOCK] = {{TO_EACH, 2, 3}, 0, {TO_EACH, 2, 3}},
    [PAYLOAD_REDUCE_SCATTER] = {{SUM, 2, 3}, 0, {SUM, 2, 3}},
    [PAYLOAD_GATHER] = {{ONCE, 1, 2}, 0, {ONCE, 4, 5}},
    [PAYLOAD_GATHERV] = {{ONCE, 1, 2}, 0, {OWN_ITEM, 4, 6}},
    [PAYLOAD_SCATTER] = {{ONCE, 4, 5}, 3, {ONCE, 1, 2}},
    [PAYLOAD_SCATTERV] = {{ONCE, 5, 6}, 4, {OWN_ITEM, 1, 3}},
    [PAYLOAD_ALLTOALL] = {{TO_EACH, 1, 2}, 0, {TO_EACH, 4, 5}},
    [PAYLOAD_ALLTOALLV] = {{SUM, 1, 3}, 0, {SUM, 5, 7}},
    [PAYLOAD_ALLTOALLW] = {{SUM_WITH_TYPES, 1, 3}, 0, {SUM_WITH_TYPES, 5, 7}},
};

static int count_neighbours(mpi_word handle, int rank)
{
    int topology = 0;
    int count = 0;
    int unused;
    mpi_abi.Topo_test(handle, &topology);
    if (topology == mpi_abi.cartesian) {
        mpi_abi.Cartdim_get(handle, &count);
        return 2 * count;
    }
    if (topology == mpi_abi.graph)
        mpi_abi.Graph_neighbors_count(handle, rank, &count);
    else if (topology == mpi_abi.distributed_graph)
        mpi_abi.Dist_graph_neighbors_count(handle, &unused, &count, &unused);
    return count;
}

/* How many peers a collective has a count for. */
static int count_peers(const struct mpi_call *call, struct mpi_comm *comm)
{
    const struct mpi_function *function = call->function;
    if (function->payload == PAYLOAD_REDUCE_SCATTER || function->payload == PAYLOAD_REDUCE_SCATTER_BLOCK)
        return comm->size;
    if (!(function->traits & NEIGHBOURS))
        return comm->peers;
    if (comm->neighbours < 0)
        comm->neighbours = count_neighbours(mpi_handle(call->arguments[function->object]), comm->rank);
    return comm->neighbours;
}

static int64_t count_at(const struct mpi_call *call, size_t position, int index)
{
    const void *counts = mpi_pointer(call->arguments[position]);
    return call->function->wide ? ((const int64_t *)counts)[index] : ((const int *)counts)[index];
}

uint64_t mpi_payload(const struct mpi_call *call, struct mpi_comm *comm)
{
    const struct mpi_function *function = call->function;
    /* On the root's side of an intercommunicator, the root is a negative constant and nobody contributes. */
    if (function->payload == PAYLOAD_NONE ||
        (function->traits & ROOTED && (int)call->arguments[function->object - 1] < 0))
        return 0;
    const bool in_place = call->arguments[payloads[function->payload].buffer] == mpi_abi.in_place;
    const struct amount amount = in_place ? payloads[function->payload].in_place : payloads[function->payload].usual;
    const mpi_word type = call->arguments[amount.type];
    if (amount.spread == ONCE)
        return mpi_bytes(mpi_count(call, amount.count), type);
    if (amount.spread == OWN_ITEM)
        return mpi_bytes(count_at(call, amount.count, comm->rank), type);

    const int peers = count_peers(call, comm);
    if (amount.spread == TO_EACH)
        return mpi_bytes(mpi_count(call, amount.count) * peers, type);
    uint64_t bytes = 0;
    int64_t items = 0;
    for (int peer = 0; peer < peers; peer++) {
        const int64_t count = count_at(call, amount.count, peer);
        if (amount.spread == SUM)
            items += count;
        else
            bytes += mpi_bytes(count, mpi_handle_at(type, (size_t)peer));
    }
    return bytes + mpi_bytes(items, type);
}

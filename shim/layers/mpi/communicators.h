/* Communicators and windows: who their ranks are in the world, and a name for each that all its members agree on. */
#ifndef FT_MPI_COMMUNICATORS_H
#define FT_MPI_COMMUNICATORS_H

#include "layers/mpi/call.h"

struct mpi_comm {
    uint32_t context; /* never 0, but in mpi_unknown_comm */
    int rank, size;
    int peers; /* how many ranks can be addressed: the remote group's size in an intercommunicator */
    bool inter;
    bool like_world;          /* its ranks are world ranks */
    int neighbours;           /* how many a neighbourhood collective sends to; -1 until one was made */
    mpi_word group;           /* of the peers */
    _Atomic int *world_ranks; /* each less FT_PEER_ANY, so that 0 is "not asked yet" */
    struct ft_event_communicator *row;
    atomic_uint holders;
    struct ft_event_communicator spare_row; /* for when the trace has no room */
};

FT_SHARED struct mpi_comm mpi_world, mpi_unknown_comm;
FT_SHARED struct ft_map mpi_comms;

/* `group` is the group of the whole world, and is ours until mpi_world_release(). */
void mpi_world_adopt(mpi_word group, int rank, int size);
void mpi_world_release(void);
bool mpi_world_is_known(void);

/* The communicator or window; mpi_unknown_comm if it is invalid or we have not met it. */
FT_INLINE struct mpi_comm *mpi_comm_find(mpi_word argument)
{
    const mpi_word handle = mpi_handle(argument);
    if (handle == mpi_abi.comm_world)
        return &mpi_world;
    struct mpi_comm *comm = ft_map_get(&mpi_comms, handle);
    return FT_LIKELY(comm) ? comm : &mpi_unknown_comm;
}

/*
 * Starts to follow `handle`, made from `parent` (NULL: by its members alone). `like` is a valid communicator with the
 * same members, usually the handle itself. Never NULL.
 */
FT_COLD struct mpi_comm *mpi_comm_add(mpi_word handle, mpi_word like, const struct mpi_comm *parent);

/* The same as mpi_comm_find(), once the library has accepted the handle, so that it is safe to ask about. */
FT_INLINE struct mpi_comm *mpi_comm_accepted(struct mpi_comm *found, mpi_word argument)
{
    if (FT_LIKELY(found != &mpi_unknown_comm))
        return found;
    return mpi_comm_add(mpi_handle(argument), mpi_handle(argument), NULL);
}

/* The handle is being freed. Returns its communicator for the caller to release, or NULL. */
struct mpi_comm *mpi_comm_remove(mpi_word handle);

/* A pending request may outlive its communicator's handle. */
void mpi_comm_hold(struct mpi_comm *comm);
void mpi_comm_release(struct mpi_comm *comm);

FT_COLD int32_t mpi_comm_translate(struct mpi_comm *comm, int rank);

/* The world rank of a rank in `comm`, FT_PEER_ANY for a wildcard, and else FT_PEER_NONE. */
FT_INLINE int32_t mpi_peer(struct mpi_comm *comm, int rank)
{
    if (FT_UNLIKELY((unsigned)rank >= (unsigned)comm->peers))
        return rank == mpi_abi.any_source ? FT_PEER_ANY : FT_PEER_NONE;
    if (comm->like_world)
        return rank;
    const int known = atomic_load_explicit(&comm->world_ranks[rank], memory_order_relaxed);
    return FT_LIKELY(known) ? known + FT_PEER_ANY : mpi_comm_translate(comm, rank);
}

/* The envelope of a message to or from `rank`. */
FT_INLINE struct ft_transfer mpi_envelope(struct mpi_comm *comm, int rank, int tag)
{
    return (struct ft_transfer){
        .peer = mpi_peer(comm, rank), .tag = tag < 0 ? FT_MPI_ANY_TAG : tag, .context = comm->context};
}

/* Counts a collective as entered, and returns its envelope, whose tag is its number. */
FT_INLINE struct ft_transfer mpi_enter_collective(struct mpi_comm *comm, uint16_t op, uintptr_t site)
{
    struct ft_event_communicator *row = comm->row;
    row->op = op;
    row->site = site;
    row->entered++;
    return (struct ft_transfer){
        .peer = FT_PEER_NONE, .tag = (int32_t)(row->entered & INT32_MAX), .context = comm->context};
}

FT_INLINE void mpi_add_collective_time(struct mpi_comm *comm, uint64_t ns)
{
    if (!atomic_load_explicit(&ft_paused_tag, memory_order_relaxed))
        comm->row->collective_ns += ns;
}

/* The bytes that this rank contributed to a collective that succeeded. */
uint64_t mpi_payload(const struct mpi_call *call, struct mpi_comm *comm);

#endif

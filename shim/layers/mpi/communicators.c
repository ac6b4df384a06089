#include "layers/mpi/communicators.h"

#include "core/recorder.h"
#include "record/journal.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_ROWS = 512, TRANSLATION_BATCH = 256 };

struct mpi_comm mpi_world = {.row = &mpi_world.spare_row};
struct mpi_comm mpi_unknown_comm = {.row = &mpi_unknown_comm.spare_row};
struct ft_map mpi_comms;

static mpi_word world_group;

static struct ft_lock lock;
static size_t rows_made, rows_idle;
static struct ft_event_communicator *idle_rows[MAX_ROWS];

/* From a hash of a set of members to how many communicators they have made by themselves. */
static struct ft_map made_by_members;

static void give_row(struct mpi_comm *comm, int members)
{
    comm->spare_row = (struct ft_event_communicator){.context = comm->context, .size = members, .rank = comm->rank};
    struct ft_event_communicator *row = NULL;
    ft_lock(&lock);
    if (rows_made < MAX_ROWS) {
        rows_made++;
        row = ft_journal_append(FT_EVENT_communicator, &comm->spare_row);
    } else if (rows_idle) {
        row = idle_rows[--rows_idle];
        *row = comm->spare_row;
    }
    ft_unlock(&lock);
    if (!row)
        ft_count_dropped();
    comm->row = row ? row : &comm->spare_row;
}

void mpi_world_adopt(mpi_word group, int rank, int size)
{
    mpi_world_release();
    world_group = group;
    if (mpi_world.context)
        return;
    mpi_world.rank = rank;
    mpi_world.size = size;
    mpi_world.peers = mpi_world.size;
    mpi_world.like_world = true;
    mpi_world.context = FT_MPI_WORLD_CONTEXT;
    mpi_world.holders = 1;
    give_row(&mpi_world, mpi_world.size);
    ft_set_rank(mpi_world.rank, mpi_world.size);
}

void mpi_world_release(void)
{
    if (world_group)
        mpi_abi.Group_free(&world_group);
    world_group = 0;
}

bool mpi_world_is_known(void)
{
    return world_group != 0;
}

/* A process of another job, such as a spawned one, has no world rank. */
static void translate(mpi_word group, int first, int count, int *world_ranks)
{
    int ranks[TRANSLATION_BATCH];
    for (int i = 0; i < count; i++) {
        ranks[i] = first + i;
        world_ranks[i] = FT_PEER_NONE;
    }
    if (world_group)
        mpi_abi.Group_translate_ranks(group, count, ranks, world_group, world_ranks);
    for (int i = 0; i < count; i++)
        world_ranks[i] = world_ranks[i] < 0 ? FT_PEER_NONE : world_ranks[i];
}

/* One rank at a time, when it is first needed: Open MPI searches the whole world for each. */
int32_t mpi_comm_translate(struct mpi_comm *comm, int rank)
{
    FT_KEEP_ERRNO;
    int peer;
    translate(comm->group, rank, 1, &peer);
    atomic_store_explicit(&comm->world_ranks[rank], peer - FT_PEER_ANY, memory_order_relaxed);
    return peer;
}

/* Spreads each bit of `value` over the whole result. */
static uint64_t mix(uint64_t value)
{
    value = (value + 1) * FT_HASH_FACTOR;
    value = (value ^ value >> 32) * FT_HASH_FACTOR;
    return value ^ value >> 32;
}

/* A hash of the group's first `count` members. Hashes of two groups can be added, in either order. */
static uint64_t hash_members(mpi_word group, int count)
{
    uint64_t sum = 0;
    for (int first = 0; first < count; first += TRANSLATION_BATCH) {
        int world_ranks[TRANSLATION_BATCH];
        const int batch = count - first < TRANSLATION_BATCH ? count - first : TRANSLATION_BATCH;
        translate(group, first, batch, world_ranks);
        for (int i = 0; i < batch; i++)
            sum += mix((uint64_t)world_ranks[i]);
    }
    return sum;
}

static uint64_t count_made_by(uint64_t members)
{
    ft_lock(&lock);
    const uintptr_t count = (uintptr_t)ft_map_get(&made_by_members, members) + 1;
    ft_map_put(&made_by_members, members, mpi_pointer(count));
    ft_unlock(&lock);
    return count;
}

/*
 * All members arrive at the same number without a message. One collective of a parent makes communicators that differ
 * in their first member. Without a parent that all share, the members count what they have made together.
 */
static uint32_t choose_context(const struct mpi_comm *comm, mpi_word local_group, const struct mpi_comm *parent)
{
    const bool has_parent = parent && parent->context && (parent->inter || !comm->inter);
    uint64_t members = hash_members(local_group, has_parent ? 1 : comm->size);
    if (comm->inter)
        members += hash_members(comm->group, has_parent ? 1 : comm->peers);
    const uint64_t origin = has_parent ? mix(parent->context) + parent->row->entered : count_made_by(members);
    const uint32_t context = (uint32_t)mix(members + mix(origin));
    return context > FT_MPI_WORLD_CONTEXT ? context : UINT32_MAX - context;
}

struct mpi_comm *mpi_comm_add(mpi_word handle, mpi_word like, const struct mpi_comm *parent)
{
    FT_KEEP_ERRNO;
    struct mpi_comm *comm = calloc(1, sizeof *comm);
    if (!comm)
        return &mpi_unknown_comm;
    int inter = 0;
    mpi_word local_group = 0;
    mpi_abi.Comm_test_inter(like, &inter);
    mpi_abi.Comm_rank(like, &comm->rank);
    mpi_abi.Comm_size(like, &comm->size);
    mpi_abi.Comm_group(like, &local_group);
    comm->group = local_group;
    if (inter)
        mpi_abi.Comm_remote_group(like, &comm->group);
    mpi_abi.Group_size(comm->group, &comm->peers);
    comm->inter = inter;
    comm->like_world = like != handle && parent && parent->like_world;
    comm->neighbours = -1;
    comm->holders = 1;
    comm->context = choose_context(comm, local_group, parent);
    if (inter)
        mpi_abi.Group_free(&local_group);
    give_row(comm, comm->size + (inter ? comm->peers : 0));

    if (!comm->like_world)
        comm->world_ranks = calloc((size_t)comm->peers, sizeof *comm->world_ranks);
    if ((comm->like_world || comm->world_ranks) && ft_map_put(&mpi_comms, handle, comm))
        return comm;
    mpi_comm_release(comm);
    return &mpi_unknown_comm;
}

struct mpi_comm *mpi_comm_remove(mpi_word handle)
{
    return ft_map_remove(&mpi_comms, handle);
}

void mpi_comm_hold(struct mpi_comm *comm)
{
    if (comm != &mpi_world && comm != &mpi_unknown_comm)
        atomic_fetch_add_explicit(&comm->holders, 1, memory_order_relaxed);
}

void mpi_comm_release(struct mpi_comm *comm)
{
    if (comm == &mpi_world || comm == &mpi_unknown_comm || atomic_fetch_sub(&comm->holders, 1) != 1)
        return;
    FT_KEEP_ERRNO;
    if (comm->row != &comm->spare_row) {
        ft_lock(&lock);
        idle_rows[rows_idle++] = comm->row;
        ft_unlock(&lock);
    }
    mpi_abi.Group_free(&comm->group);
    free(comm->world_ranks);
    free(comm);
}

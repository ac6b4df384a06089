#include "time/balance.h"

#define PART_ID(constant, id, title) id,
#define PART_TITLE(constant, id, title) title,

const char *part_id(enum part part)
{
    static const char *const ids[] = {PARTS(PART_ID)};
    return ids[part];
}

const char *part_title(enum part part)
{
    static const char *const titles[] = {PARTS(PART_TITLE)};
    return titles[part];
}

const char *lateness_id(enum lateness kind)
{
    static const char *const ids[LATENESS_COUNT] = {"late-sender", "late-receiver", "late-to-collective"};
    return ids[kind];
}

void split_add(struct split *into, const struct split *from)
{
    into->wall_ns += from->wall_ns;
    for (int part = 0; part < PART_COUNT; part++)
        into->parts[part] += from->parts[part];
    for (int layer = 0; layer < FT_LAYER_COUNT; layer++)
        into->own_ns[layer] += from->own_ns[layer];
    into->discovery_ns += from->discovery_ns;
    into->connection_ns += from->connection_ns;
    into->registration_ns += from->registration_ns;
    into->paused_ns += from->paused_ns;
    into->descheduled_ns += from->descheduled_ns;
}

uint64_t split_working_ns(const struct split *split)
{
    return split->wall_ns - split->parts[PART_STARTUP] - split->parts[PART_FINALIZE];
}

uint64_t split_communication_ns(const struct split *split)
{
    return split_working_ns(split) - split->parts[PART_COMPUTE];
}

static struct balance *measure_ranks(const struct run *run)
{
    struct balance *balance = g_new0(struct balance, 1);
    balance->ranks = g_array_sized_new(false, true, sizeof(struct rank_time), run->processes->len);
    balance->stragglers = g_array_new(false, false, sizeof(struct straggler));
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        struct rank_time rank;
        rank_time_measure(&rank, process);
        balance->has_mpi |= rank.has_mpi;
        g_array_append_val(balance->ranks, rank);
    }
    return balance;
}

struct balance *balance_build(const struct run *run)
{
    struct balance *balance = measure_ranks(run);
    balance_find_waiting(balance);
    return balance;
}

struct balance *balance_match(struct run *run)
{
    if (!run->full)
        return NULL;
    struct balance *balance = measure_ranks(run);
    if (balance->has_mpi)
        balance->matching = matching_build(balance, run);
    balance_find_waiting(balance);
    return balance;
}

void balance_free(struct balance *balance)
{
    if (balance->matching)
        matching_free(balance->matching);
    g_array_unref(balance->ranks);
    g_array_unref(balance->stragglers);
    g_free(balance);
}

static int compare_with_rank(const void *key, const void *item)
{
    return COMPARE(*(const int *)key, ((const struct rank_time *)item)->process->rank);
}

int balance_index(const struct balance *balance, int rank)
{
    const struct rank_time *ranks = &g_array_index(balance->ranks, struct rank_time, 0);
    if (rank >= 0 && (guint)rank < balance->ranks->len && ranks[rank].process->rank == rank)
        return rank;
    const struct rank_time *found = bsearch(&rank, ranks, balance->ranks->len, sizeof *ranks, compare_with_rank);
    return found ? (int)(found - ranks) : -1;
}

bool balance_counts(const struct balance *balance, const struct rank_time *rank)
{
    return rank->process->selected && rank->has_mpi == balance->has_mpi;
}

int balance_total(const struct balance *balance, struct split *total)
{
    int count = 0;
    *total = (struct split){0};
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        if (balance_counts(balance, rank)) {
            split_add(total, &rank->split);
            count++;
        }
    }
    return count;
}

bool series_is_work(const struct series *series)
{
    const enum ft_role role = series->op->role;
    return !series->paused && !series->inside && series->kind != FT_KIND_COMPLETION && role != FT_ROLE_INIT &&
           role != FT_ROLE_FINALIZE;
}

bool op_synchronises(const struct op *op)
{
    static const char *const names[] = {
        "MPI_Barrier", "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall", "MPI_Reduce_scatter_block", NULL,
    };
    return op->role == FT_ROLE_COLLECTIVE && g_strv_contains(names, op->name);
}

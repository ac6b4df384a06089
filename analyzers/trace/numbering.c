#include "trace/summary.h"

enum { MAX_RANKS = 1 << 26 };

static int claimed_size(const struct process *process)
{
    return MAX(process->status.size, process->status.rank + 1);
}

static bool claims_a_rank(const struct process *process)
{
    return process->status.rank >= 0 && process->status.rank < MAX_RANKS && process->status.size <= MAX_RANKS;
}

static int by_start(gconstpointer left, gconstpointer right)
{
    const struct process *a = *(struct process *const *)left, *b = *(struct process *const *)right;
    const int order = COMPARE(a->identity.started_ns + (uint64_t)a->identity.epoch_offset_ns,
                              b->identity.started_ns + (uint64_t)b->identity.epoch_offset_ns);
    return order ? order : COMPARE(a->uid, b->uid);
}

/* A rank's helpers inherit its variables and claim its number too: the one that called MPI comes first. */
static int by_claim(gconstpointer left, gconstpointer right)
{
    const struct process *a = *(struct process *const *)left, *b = *(struct process *const *)right;
    const unsigned mpi = FT_LAYER_BIT(FT_LAYER_MPI);
    const int order = COMPARE(a->status.rank, b->status.rank);
    return order ? order : COMPARE(b->layers_used & mpi, a->layers_used & mpi);
}

static int by_rank(gconstpointer left, gconstpointer right)
{
    return COMPARE((*(struct process *const *)left)->rank, (*(struct process *const *)right)->rank);
}

/* Returns the world's size. */
static int number_world(GPtrArray *members, int base)
{
    g_ptr_array_sort(members, by_claim);
    int size = 0, taken = -1;
    FOR_EACH_POINTER(struct process, process, members) {
        if (process->status.rank == taken)
            continue;
        taken = process->status.rank;
        process->is_rank = true;
        process->rank_base = base;
        process->rank = base + taken;
        size = MAX(size, claimed_size(process));
    }
    return size;
}

/*
 * MPICH's Hydra gives all the jobs that a program spawns the same world. So when a second process initialises MPI as
 * the same rank of a world, it belongs to the next job. `initialised` counts them.
 */
static char *job_of(const struct process *process, GHashTable *initialised)
{
    guint earlier = 0;
    if (process_call_with_role(process, FT_ROLE_INIT)) {
        char *place = g_strdup_printf("%" G_GUINT64_FORMAT " %d", process->identity.world, process->status.rank);
        earlier = GPOINTER_TO_UINT(g_hash_table_lookup(initialised, place));
        g_hash_table_replace(initialised, place, GUINT_TO_POINTER(earlier + 1));
    }
    return g_strdup_printf("%" G_GUINT64_FORMAT " %u", process->identity.world, earlier);
}

void run_number_ranks(struct run *run)
{
    g_ptr_array_sort(run->processes, by_start);
    g_autoptr(GPtrArray) worlds = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_job = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) initialised = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_POINTER(struct process, process, run->processes) {
        if (!claims_a_rank(process))
            continue;
        g_autofree char *job = job_of(process, initialised);
        GPtrArray *members = g_hash_table_lookup(by_job, job);
        if (!members) {
            members = g_ptr_array_new();
            g_hash_table_insert(by_job, g_steal_pointer(&job), members);
            g_ptr_array_add(worlds, members);
        }
        g_ptr_array_add(members, process);
    }
    FOR_EACH_POINTER(GPtrArray, members, worlds) {
        if (run->ranks < MAX_RANKS)
            run->ranks += number_world(members, run->ranks);
    }
    FOR_EACH_POINTER(struct process, process, run->processes) {
        if (!process->is_rank)
            process->rank = process->rank_base = run->ranks++;
    }
    g_ptr_array_sort(run->processes, by_rank);
}

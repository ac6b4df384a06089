#include "time/stalls.h"

static guint hash_site(gconstpointer entry)
{
    const struct late_site *site = entry;
    return g_direct_hash(site->site) + g_direct_hash(site->op) * 3 + site->kind;
}

static gboolean same_site(gconstpointer a, gconstpointer b)
{
    const struct late_site *first = a;
    const struct late_site *second = b;
    return first->site == second->site && first->op == second->op && first->kind == second->kind;
}

void ledger_open(struct ledger *ledger, const struct balance *balance)
{
    struct matching *matching = g_new0(struct matching, 1);
    matching->waited_ns = g_new0(uint64_t, balance->ranks->len);
    matching->transfer_ns = g_new0(uint64_t, balance->ranks->len);
    matching->sites = g_array_new(false, false, sizeof(struct late_site));
    *ledger = (struct ledger){balance, matching, g_hash_table_new_full(hash_site, same_site, g_free, NULL)};
}

static int compare_sites(const void *a, const void *b)
{
    return COMPARE(((const struct late_site *)b)->total_ns, ((const struct late_site *)a)->total_ns);
}

struct matching *ledger_close(struct ledger *ledger)
{
    GHashTableIter entries;
    gpointer site;
    g_hash_table_iter_init(&entries, ledger->sites);
    while (g_hash_table_iter_next(&entries, &site, NULL))
        g_array_append_vals(ledger->matching->sites, site, 1);
    g_array_sort(ledger->matching->sites, compare_sites);
    g_hash_table_unref(ledger->sites);
    return ledger->matching;
}

void matching_free(struct matching *matching)
{
    g_free(matching->waited_ns);
    g_free(matching->transfer_ns);
    g_array_unref(matching->sites);
    g_free(matching);
}

struct stall *stall_new(const struct rank_time *rank, bool on_counted_thread)
{
    struct stall *stall = g_new(struct stall, 1);
    *stall = (struct stall){.rank = rank, .on_counted_thread = on_counted_thread, .released = INT64_MIN, .holders = 1};
    return stall;
}

void stall_note_arrival(struct stall *stall, int64_t time, int late_rank, enum lateness kind)
{
    /* A late MPI_Sendrecv is both at once, and it is its message that the other side cannot do without. */
    const bool is_later = time > stall->released || (time == stall->released && kind == LATE_SENDER);
    if (!is_later || (kind == LATE_RECEIVER && time >= stall->end))
        return;
    stall->released = time;
    stall->late_rank = late_rank;
    stall->kind = kind;
}

static void add_to_site(struct ledger *ledger, const struct stall *stall, uint64_t waited_ns)
{
    const struct process *process = stall->rank->process;
    const struct late_site key = {.kind = stall->kind, .op = stall->op, .site = process_site(process, stall->site)};
    struct late_site *site = g_hash_table_lookup(ledger->sites, &key);
    if (!site) {
        site = g_memdup2(&key, sizeof key);
        g_hash_table_add(ledger->sites, site);
    }
    site->count++;
    site->total_ns += waited_ns;
    if (waited_ns > site->max_ns) {
        site->max_ns = waited_ns;
        site->waiter = process->rank;
        site->late_rank = stall->late_rank;
    }
    ledger->matching->late_ns[stall->kind] += waited_ns;
}

static void add_stall(struct ledger *ledger, const struct stall *stall)
{
    const uint64_t waited_ns = time_since(MIN(stall->released, stall->end), stall->start);
    if (waited_ns)
        add_to_site(ledger, stall, waited_ns);
    if (!stall->on_counted_thread)
        return;
    const ptrdiff_t index = stall->rank - &g_array_index(ledger->balance->ranks, struct rank_time, 0);
    ledger->matching->waited_ns[index] += waited_ns;
    ledger->matching->transfer_ns[index] += time_since(stall->end, stall->start) - waited_ns;
}

void stall_release(struct stall *stall, struct ledger *ledger)
{
    if (--stall->holders)
        return;
    if (stall->op)
        add_stall(ledger, stall);
    g_free(stall);
}

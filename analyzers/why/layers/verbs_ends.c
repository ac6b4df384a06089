#include "why/layers/verbs_ends.h"

#include <errno.h>

enum { NS_PER_MS = 1000000 };

static void free_ends(void *ends)
{
    g_array_unref(ends);
}

/* From an interned address to its struct ends. */
static GHashTable *index_ends(const struct run *run)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, free_ends);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        FOR_EACH_FACT(fact, process, "verbs-source") {
            const char *address = detail(fact->details, "source");
            GArray *ends = g_hash_table_lookup(index, address);
            if (!ends) {
                ends = g_array_new(FALSE, FALSE, sizeof(struct end));
                g_hash_table_insert(index, (void *)address, ends);
            }
            const int64_t port = detail_number(fact->details, "port", UNKNOWN_NUMBER);
            const struct end end = {process, numbered_port(process, fact->subject, port), fact->details};
            g_array_append_val(ends, end);
        }
    }
    return index;
}

/* A host has only so many processes; more at one address come from a damaged trace, or from several subnets. */
enum { MAX_PEERS = 256 };

static void find_peers(GHashTable *index, struct broken_path *path)
{
    const GArray *ends = g_hash_table_lookup(index, path->peer);
    g_array_set_size(path->peers, 0);
    for (int own = 0; own <= 1 && path->peers->len == 0; own++)
        FOR_EACH(const struct end, end, ends) {
            if (path->peers->len == MAX_PEERS)
                return;
            if ((end->process == path->process) == own)
                g_array_append_val(path->peers, *end);
        }
}

void for_each_broken_path(struct why *why, bool (*judge)(struct why *why, const struct broken_path *path))
{
    g_autoptr(GHashTable) index = NULL;
    g_autoptr(GArray) peers = g_array_new(FALSE, FALSE, sizeof(struct end));
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS) {
            struct broken_path path = {
                process, call, call_port(process, call), call_detail(call, "source"), call_detail(call, "peer"), peers};
            if (!path.peer || same_text(call->error, "IBV_WC_WR_FLUSH_ERR"))
                continue;
            if (!index)
                index = index_ends(why->run);
            find_peers(index, &path);
            if (judge(why, &path))
                break;
        }
    }
}

bool never_answered(const struct broken_path *path)
{
    const struct call *call = path->call;
    if (is_completion(call))
        return same_text(call->error, "IBV_WC_RETRY_EXC_ERR") && call_number(call, "completed") == 0;
    return call->code == ETIMEDOUT || call->code == ENETUNREACH || call->code == EHOSTUNREACH;
}

bool may_have_lived_until(const struct process *process, int64_t time)
{
    if (process->state == PROCESS_RUNNING)
        return true;
    /* A process that was killed lived for up to one more heartbeat, and a late one at that. */
    const uint64_t doubt_ns =
        process->state == PROCESS_VANISHED ? UINT64_C(2) * process->status.heartbeat_ms * NS_PER_MS : 0;
    return host_time(process->host, process->status.alive_ns + doubt_ns) >= time;
}

static bool timed_out_too(const struct process *process)
{
    FOR_EACH(const struct failure, failure, process->failures)
        if (same_text(failure->error, "IBV_WC_RETRY_EXC_ERR"))
            return true;
    return false;
}

bool peer_was_alive(const struct why *why, const struct broken_path *path)
{
    const int64_t time = host_time(path->process->host, path->call->start_ns);
    FOR_EACH(const struct end, peer, path->peers) {
        const struct process *process = peer->process;
        /* An MPI launcher kills the other ranks at the first failure, which leaves their end in doubt. */
        const bool in_doubt = process->state == PROCESS_VANISHED && !why->run->mpi;
        const bool alive = in_doubt ? host_time(process->host, process->status.alive_ns) >= time
                                    : may_have_lived_until(process, time) || timed_out_too(process);
        if (!alive)
            return false;
    }
    return path->peers->len > 0;
}

bool is_roce(const struct broken_path *path)
{
    return path->port && same_text(path->port->link_layer, "Ethernet");
}

/* Connections that went wrong, and which host and process each address and port belongs to. */
#include "why/layers/sockets.h"

#include <string.h>

static void add_connection(GArray *connections, const char *details, const struct call *failure, uint64_t time_ns)
{
    const struct broken_connection connection = {detail(details, "owner"), detail(details, "address"),
                                                 detail_number(details, "port", 0), failure, time_ns};
    if (connection.owner && connection.address && !same_text(connection.owner, "program"))
        g_array_append_val(connections, connection);
}

static bool was_answered(const struct process *process, const struct fact *stall)
{
    FOR_EACH_FACT(fact, process, "tcp-stall")
        if (fact->subject == stall->subject && detail_is(fact->details, "state", "connected") &&
            detail(fact->details, "port") == detail(stall->details, "port"))
            return true;
    return false;
}

GArray *broken_connections(const struct process *process)
{
    enum { MAX_STALLS = 64 }; /* more than the shim records */
    GArray *connections = g_array_new(false, false, sizeof(struct broken_connection));
    FOR_EACH_CALL(call, process, "connect") {
        if (call->op->layer == FT_LAYER_SOCKETS && (call->failed || !call->finished))
            add_connection(connections, call->arguments, call->failed ? call : NULL, call->start_ns);
    }
    unsigned stalls = 0;
    FOR_EACH_FACT(fact, process, "tcp-stall")
        if (stalls++ < MAX_STALLS && !was_answered(process, fact))
            add_connection(connections, fact->details, NULL, fact->time_ns);
    return connections;
}

const char *broken_connection_describe(const struct broken_connection *connection)
{
    const char *outcome =
        connection->failure ? intern_printf("failed with %s", connection->failure->error) : "was never answered";
    return intern_printf("connect to %s port %" G_GINT64_FORMAT " %s", connection->address, connection->port, outcome);
}

struct network {
    GHashTable *addresses, *listeners;
};

static void index_interface(GHashTable *index, const struct host *host, const struct interface *interface)
{
    g_auto(GStrv) addresses = g_strsplit(interface->addresses, ",", 0);
    for (char **text = addresses; *text; text++) {
        const char *address = intern_printf("%.*s", (int)strcspn(*text, "/"), *text);
        struct address_holders *holders = g_hash_table_lookup(index, address);
        if (!holders) {
            holders = g_new(struct address_holders, 1);
            *holders = (struct address_holders){host, interface, 0};
            g_hash_table_insert(index, (void *)address, holders);
        }
        holders->count++;
    }
}

/* Two are kept, so that one of them is not the process that asks. */
struct listeners {
    const struct process *first, *second;
};

static char *listeners_key(const struct host *host, int64_t port)
{
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, host->name, port);
}

static void index_listeners(GHashTable *index, const struct process *process)
{
    FOR_EACH_FACT(fact, process, "tcp-listen") {
        g_autofree char *key = listeners_key(process->host, detail_number(fact->details, "port", -1));
        struct listeners *known = g_hash_table_lookup(index, key);
        if (!known)
            g_hash_table_insert(index, g_steal_pointer(&key), g_memdup2(&(struct listeners){process}, sizeof *known));
        else if (known->first != process && !known->second)
            known->second = process;
    }
}

struct network *network_new(const struct run *run)
{
    struct network *network = g_new(struct network, 1);
    network->addresses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    network->listeners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_EACH_POINTER(const struct host, host, run->hosts)
        FOR_EACH_OF(interface, interface, host_process(host))
            index_interface(network->addresses, host, interface);
    FOR_EACH_POINTER(const struct process, process, run->processes)
        index_listeners(network->listeners, process);
    return network;
}

void network_free(struct network *network)
{
    g_hash_table_unref(network->addresses);
    g_hash_table_unref(network->listeners);
    g_free(network);
}

const struct address_holders *holders_of(const struct network *network, const char *address)
{
    return g_hash_table_lookup(network->addresses, address);
}

bool is_host_local_interface(const struct interface *interface)
{
    /* clang-format off */
    static const char *const patterns[] = {
        "docker*", "virbr*", "br-*", "lxcbr*", "lxdbr*", "podman*", "cni*", "vmnet*", "vboxnet*", "tunl*", "idrac*"};
    /* clang-format on */
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], interface->name))
            return true;
    return false;
}

bool leads_nowhere(const char *address, const struct address_holders *holders)
{
    return is_host_local_interface(holders->interface) || g_str_has_prefix(address, "169.254.") ||
           g_str_has_prefix(address, "fe80:");
}

const char *working_interface(const struct process *process, const struct address_holders *target,
                              const struct network *network)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = row->sent ? process_channel(process, row->channel) : NULL;
        const struct peer *peer =
            channel && channel->layer == FT_LAYER_SOCKETS ? process_peer(process, row->peer) : NULL;
        const struct address_holders *reached = peer && !peer->local ? holders_of(network, peer->address) : NULL;
        if (reached && reached->first == target->first && !same_text(reached->interface->name, target->interface->name))
            return channel->device;
    }
    return NULL;
}

const struct process *listener_on(const struct network *network, const struct host *host, int64_t port,
                                  const struct process *except)
{
    g_autofree char *key = listeners_key(host, port);
    const struct listeners *listeners = g_hash_table_lookup(network->listeners, key);
    if (!listeners)
        return NULL;
    return listeners->first == except ? listeners->second : listeners->first;
}

#include "why/layers/sockets.h"

#include "why/layer.h"
#include "why/layers/nccl.h"

#include <errno.h>
#include <string.h>

static const struct owner {
    const char *name, *title;
    enum ft_layer counted_by; /* the layer that has counted its traffic already; FT_LAYER_SOCKETS if none has */
    bool is_control;          /* it carries nothing that the program sends through a fabric */
} owners[] = {
    {"open-mpi", "Open MPI's TCP transport", FT_LAYER_SOCKETS, false},
    {"mpi", "MPI's TCP transport", FT_LAYER_SOCKETS, false},
    {"libfabric", "libfabric", FT_LAYER_LIBFABRIC, false},
    {"ucx", "UCX", FT_LAYER_UCX, false},
    {"dapl", "DAPL", FT_LAYER_SOCKETS, true},
    {"rdmacm", "the RDMA connection manager", FT_LAYER_SOCKETS, true},
    {"launcher", "the launcher's client", FT_LAYER_SOCKETS, true},
    {"program", "the program", FT_LAYER_SOCKETS, true},
};

/* NULL for a collective library, which goes by its own name. */
static const struct owner *owner_called(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
        if (same_text(owners[i].name, name))
            return &owners[i];
    return NULL;
}

const char *socket_owner_title(const char *name)
{
    const struct owner *owner = owner_called(name);
    return owner ? owner->title : name;
}

static void describe(const struct why *why, const struct process *process, const struct channel *channel,
                     struct route *route)
{
    route->fabric = FABRIC_TCP;
    route->label = "sockets";
    if (*channel->device) {
        route->device = channel->device;
        route->link = device_link(process, channel->device);
    }
    const struct owner *owner = owner_called(detail(channel->details, "owner"));
    if (!owner) {
        nccl_describe(why, process, channel, route);
        return;
    }
    const bool counted =
        owner->counted_by != FT_LAYER_SOCKETS && (process->layers_used & FT_LAYER_BIT(owner->counted_by));
    route->ignored = owner->is_control || counted;
}

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    const bool ended_well = !process_ended_badly(process);
    /* Libraries try ports and addresses in turn, and peers hang up as they finish. */
    if (same_text(failure->op->name, "bind") && failure->code == EADDRINUSE)
        return ended_well || process_fact(process, "tcp-listen", NULL);
    if (example && call_is_within(example, process_call_with_role(process, FT_ROLE_FINALIZE)))
        return true;
    return ended_well && why->run->outcome == OUTCOME_FINISHED && failure->code != EMFILE && failure->code != ENFILE;
}

const struct why_layer why_layer_SOCKETS = {.describe = describe, .is_probing = is_probing};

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

bool all_ended_well(const struct run *run)
{
    FOR_EACH_POINTER(const struct process, process, run->processes)
        if (process->state == PROCESS_RUNNING || process_ended_badly(process))
            return false;
    return true;
}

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

GHashTable *index_addresses(const struct run *run)
{
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH_POINTER(const struct host, host, run->hosts) {
        const struct process *process = host->processes->len ? host->processes->pdata[0] : NULL;
        if (process)
            FOR_EACH_OF(interface, interface, process)
                index_interface(index, host, interface);
    }
    return index;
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
                              GHashTable *addresses)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = row->sent ? process_channel(process, row->channel) : NULL;
        const struct peer *peer =
            channel && channel->layer == FT_LAYER_SOCKETS ? process_peer(process, row->peer) : NULL;
        const struct address_holders *reached =
            peer && !peer->local ? g_hash_table_lookup(addresses, peer->address) : NULL;
        if (reached && reached->first == target->first && !same_text(reached->interface->name, target->interface->name))
            return channel->device;
    }
    return NULL;
}

const struct process *listener_on(const struct host *host, int64_t port, const struct process *except)
{
    FOR_EACH_POINTER(const struct process, process, host->processes)
        FOR_EACH_FACT(fact, process, "tcp-listen")
            if (process != except && detail_number(fact->details, "port", -1) == port)
                return process;
    return NULL;
}

/* TCP was pointed at an address that does not lead from one host to another. */
#include "why/layers/sockets.h"

#include <errno.h>

static const char *other_interface(const struct process *process, const struct interface *bad)
{
    FOR_EACH_OF(interface, interface, process)
        if (interface->running && *interface->addresses && !same_text(interface->kind, "loopback") &&
            !is_host_local_interface(interface) && !same_text(interface->name, bad->name))
            return interface->name;
    return "INTERFACE";
}

static const char *remedy(const char *owner, const char *good)
{
    if (same_text(owner, "open-mpi"))
        return intern_printf("mpirun --mca btl_tcp_if_include %s", good);
    if (same_text(owner, "launcher"))
        return intern_printf("mpirun --mca oob_tcp_if_include %s, or with Hydra: mpiexec -iface %s", good, good);
    const char *variable = same_text(owner, "libfabric") ? "FI_TCP_IFACE"
                           : same_text(owner, "ucx")     ? "UCX_NET_DEVICES"
                           : same_text(owner, "mpi")     ? "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE"
                                                         : "NCCL_SOCKET_IFNAME";
    return intern_printf("export %s=%s", variable, good);
}

static struct finding *report(struct why *why, const struct process *process, const char *owner,
                              const struct address_holders *holders, const char *working, enum confidence confidence)
{
    return why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_WRONG_IFACE,
            .severity = SEVERITY_ERROR,
            .confidence = confidence,
            .summary = intern_printf("The connections of %s go to %s, a network that does not join the hosts.",
                                     socket_owner_title(owner), holders->interface->name),
            .fix = remedy(owner, shell_word(working ? working : other_interface(process, holders->interface)))});
}

static void check_broken(struct why *why, const struct process *process, const struct network *network)
{
    g_autoptr(GArray) connections = broken_connections(process);
    FOR_EACH(const struct broken_connection, connection, connections) {
        const struct address_holders *holders = holders_of(network, connection->address);
        if (!holders)
            continue;
        const bool is_repeated = holders->count > 1 && !same_text(holders->interface->kind, "loopback");
        const char *working = working_interface(process, holders, network);
        /* A refusal came from the other host, so its network does lead there. */
        const bool is_refused = connection->failure && connection->failure->code == ECONNREFUSED;
        const bool is_dead_end =
            holders->first != process->host && !is_refused && (working || leads_nowhere(connection->address, holders));
        if (!is_repeated && !is_dead_end)
            continue;
        /* A neighbour on this host that has died refuses too. */
        if (is_repeated && listener_on(network, process->host, connection->port, process))
            continue;
        struct finding *finding = report(why, process, connection->owner, holders, working, CONFIRMED);
        finding_add_evidence(finding, "%s", broken_connection_describe(connection));
        finding_add_evidence(finding, "%s is the address of %s on %s", connection->address, holders->interface->name,
                             is_repeated ? format_plural(holders->count, "host") : holders->first->name);
    }
}

static bool has_reached_another_host(const struct process *process)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = process_channel(process, row->channel);
        const struct peer *peer = process_peer(process, row->peer);
        if (row->sent && channel && channel->layer == FT_LAYER_SOCKETS && peer && !peer->local)
            return true;
    }
    return false;
}

/* A connection to an address that every host has stays on this one, and reaches whoever has the port here. */
static void check_astray(struct why *why, const struct process *process, const struct network *network)
{
    FOR_EACH_FACT(fact, process, "tcp-own-target") {
        const struct address_holders *holders = holders_of(network, fact->subject);
        const char *owner = detail(fact->details, "owner");
        if (!holders || holders->count < 2 || !owner)
            continue;
        const int64_t port = detail_number(fact->details, "port", 0);
        const bool may_be_meant = listener_on(network, process->host, port, process);
        const bool is_own_port = !may_be_meant && listener_on(network, process->host, port, NULL);
        const bool is_loopback = same_text(holders->interface->kind, "loopback");
        /* Providers connect to themselves to send to their own rank; Open MPI's transport never does. */
        const bool is_certain = is_own_port ? same_text(owner, "open-mpi") : !may_be_meant && !is_loopback;
        if (!is_certain && ((is_loopback && (may_be_meant || is_own_port)) || has_reached_another_host(process)))
            continue;
        struct finding *finding = report(why, process, owner, holders, NULL, is_certain ? CONFIRMED : SUSPECTED);
        finding_add_evidence(finding, "connect to %s port %" G_GINT64_FORMAT " stayed on %s%s", fact->subject, port,
                             process->host->name, is_own_port ? " and reached the process itself" : "");
        finding_add_evidence(finding, "%s is the address of %s on %s", fact->subject, holders->interface->name,
                             format_plural(holders->count, "host"));
    }
}

static void find_wrong_iface(struct why *why)
{
    if (all_succeeded(why->run))
        return;
    AUTO(network) network = network_new(why->run);
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        check_broken(why, process, network);
        check_astray(why, process, network);
    }
}
RUN_RULE(find_wrong_iface);

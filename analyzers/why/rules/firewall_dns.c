/* A host name that resolves to nothing or to loopback, and ports that something between the hosts filters. */
#include "why/layers/sockets.h"

#include <errno.h>

static bool is_loopback(const char *address)
{
    return g_str_has_prefix(address, "127.") || same_text(address, "::1");
}

static void check_unresolved(struct why *why, const struct process *process)
{
    /* Libraries look names up for many reasons, and get by without. It matters if start-up went no further. */
    if (!process_ended_badly(process) || mpi_initialised(process) || why_path_of(why, process, SCOPE_BETWEEN_HOSTS))
        return;
    FOR_EACH_POINTER(const struct call, call, process->calls) {
        const char *name = call->failed && call->op->layer == FT_LAYER_SYSTEM ? detail(call->arguments, "name") : NULL;
        if (!name || call->op->role != FT_ROLE_CONNECT || process_fact(process, "resolve", name))
            continue;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){.cause = CAUSE_FIREWALL_DNS,
                              .severity = SEVERITY_ERROR,
                              .confidence = CONFIRMED,
                              .summary = same_text(name, process->host->name)
                                             ? "The host's own name does not resolve."
                                             : intern_printf("The host name %s does not resolve.", name),
                              .fix = intern_printf("add the name to /etc/hosts or to DNS; check with: getent hosts %s",
                                                   shell_word(name))});
        finding_add_evidence(finding, "%s", call_describe(call));
        return;
    }
}

static const struct fact *name_for_loopback(const struct process *process, const char *address)
{
    FOR_EACH_FACT(fact, process, "resolve")
        if (is_loopback(address) && detail_is(fact->details, "address", address) &&
            !g_str_has_prefix(fact->subject, "localhost"))
            return fact;
    return NULL;
}

static void check_loopback(struct why *why, const struct process *process, const struct broken_connection *connection,
                           const struct network *network)
{
    const struct fact *name = name_for_loopback(process, connection->address);
    if (!name || listener_on(network, process->host, connection->port, NULL))
        return;
    const bool is_own = same_text(name->subject, process->host->name);
    if (is_own && why->run->hosts->len == 1)
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_FIREWALL_DNS,
                          .severity = SEVERITY_ERROR,
                          .confidence = CONFIRMED,
                          .summary = "A host's name resolves to a loopback address, which no other host can reach.",
                          .fix = intern_printf("in /etc/hosts, give %s its real address in place of %s", name->subject,
                                               connection->address)});
    finding_add_evidence(finding, "%s resolved to %s", name->subject, connection->address);
    finding_add_evidence(finding, "%s", broken_connection_describe(connection));
}

static const char *port_setting(const char *owner)
{
    return same_text(owner, "open-mpi")    ? "--mca btl_tcp_port_min_v4 and btl_tcp_port_range_v4"
           : same_text(owner, "libfabric") ? "FI_TCP_PORT_LOW_RANGE and FI_TCP_PORT_HIGH_RANGE"
           : same_text(owner, "ucx")       ? "UCX_TCP_PORT_RANGE"
           : same_text(owner, "mpi")       ? "MPIR_CVAR_CH3_PORT_RANGE"
                                           : "sysctl net.ipv4.ip_local_port_range";
}

/* A process that has died, or is closing down, refuses connections without any firewall. */
static bool was_listening(const struct process *listener, const struct process *process, uint64_t time_ns)
{
    const int64_t then = host_time(process->host, time_ns);
    const struct call *finalize = process_call_with_role(listener, FT_ROLE_FINALIZE);
    if (finalize && host_time(listener->host, finalize->start_ns) < then)
        return false;
    return listener->state == PROCESS_RUNNING || host_time(listener->host, listener->status.alive_ns) > then;
}

static void check_filtered(struct why *why, const struct process *process, const struct broken_connection *connection,
                           const struct network *network)
{
    const struct address_holders *holders = holders_of(network, connection->address);
    if (is_loopback(connection->address) ||
        (holders && (holders->count > 1 || holders->first == process->host ||
                     leads_nowhere(connection->address, holders) || working_interface(process, holders, network))))
        return;
    const struct process *listener = holders ? listener_on(network, holders->first, connection->port, NULL) : NULL;
    const int64_t code = connection->failure ? connection->failure->code : ETIMEDOUT;
    const bool is_blocked = code == ETIMEDOUT || code == EHOSTUNREACH || code == EACCES || code == EPERM;
    if (!is_blocked && !(code == ECONNREFUSED && listener && was_listening(listener, process, connection->time_ns)))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_FIREWALL_DNS,
                          .severity = SEVERITY_ERROR,
                          .confidence = SUSPECTED,
                          .summary = intern_printf(
                              "The connections of %s do not get through to another host: a firewall may filter them.",
                              socket_owner_title(connection->owner)),
                          .fix = intern_printf(
                              "open a range of TCP ports between the hosts and keep the job to it (%s); check with "
                              "`nft list ruleset` or `iptables -S` on %s",
                              port_setting(connection->owner), holders ? holders->first->name : connection->address)});
    finding_add_evidence(finding, "%s", broken_connection_describe(connection));
    if (listener)
        finding_add_evidence(finding, "rank %d on %s was listening on that port", listener->rank, listener->host->name);
}

static void find_firewall_dns(struct why *why)
{
    if (all_succeeded(why->run))
        return;
    AUTO(network) network = network_new(why->run);
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        check_unresolved(why, process);
        g_autoptr(GArray) connections = broken_connections(process);
        FOR_EACH(const struct broken_connection, connection, connections) {
            check_loopback(why, process, connection, network);
            check_filtered(why, process, connection, network);
        }
    }
}
RUN_RULE(find_firewall_dns);

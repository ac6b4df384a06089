/* partition-route: both ports are active, but they share no partition, or no route joins their subnets. */
#include "why/layers/verbs_ends.h"

#include <errno.h>
#include <string.h>

enum { FULL_MEMBER = 0x8000, PARTITION_MASK = 0x7fff, SUBNET_PREFIX_LENGTH = sizeof "fe80:0000:0000:0000" - 1 };

/* 0 for an entry that is not set. */
static int64_t pkey_at(const struct rdma_port *port, int64_t index)
{
    if (!port || !*port->pkeys || index < 0)
        return UNKNOWN_NUMBER;
    g_autofree char *lines = g_strdelimit(g_strdup(port->pkeys), ",", '\n');
    return detail_number(lines, intern_printf("%" G_GINT64_FORMAT, index), 0);
}

static bool can_talk(int64_t a, int64_t b)
{
    return a == UNKNOWN_NUMBER || b == UNKNOWN_NUMBER ||
           ((a & PARTITION_MASK) && (a & PARTITION_MASK) == (b & PARTITION_MASK) && ((a | b) & FULL_MEMBER));
}

static struct finding *report(struct why *why, const struct broken_path *path, enum confidence confidence,
                              const char *summary, const char *fix)
{
    struct finding *finding = why_add_finding(why, path->process,
                                              &(struct finding){.cause = CAUSE_PARTITION_ROUTE,
                                                                .severity = failure_severity(why, path->process),
                                                                .confidence = confidence,
                                                                .summary = summary,
                                                                .fix = fix});
    finding_add_evidence(finding, "%s", call_describe(path->call));
    return finding;
}

static bool judge_partitions(struct why *why, const struct broken_path *path)
{
    const int64_t own = pkey_at(path->port, call_number(path->call, "pkey_index"));
    int64_t theirs = UNKNOWN_NUMBER;
    FOR_EACH(const struct end, peer, path->peers) {
        theirs = pkey_at(peer->port, detail_number(peer->details, "pkey_index", UNKNOWN_NUMBER));
        if (can_talk(own, theirs))
            return false;
    }
    if (theirs == UNKNOWN_NUMBER)
        return false;
    const bool same_partition = (own & PARTITION_MASK) && (own & PARTITION_MASK) == (theirs & PARTITION_MASK);
    const char *summary =
        same_partition
            ? intern_printf("%s and its peer are both limited members of partition %#06x, so they may not talk.",
                            path->port->name, (unsigned)own)
            : intern_printf("%s uses partition key %#06x, but its peer uses %#06x.", path->port->name, (unsigned)own,
                            (unsigned)theirs);
    struct finding *finding =
        report(why, path, CONFIRMED, summary,
               "Pick a key that both ports have, with full membership (bit 0x8000): UCX_IB_PKEY=KEY, or its index in "
               "NCCL_IB_PKEY. The subnet manager's partitions.conf hands them out.");
    finding_add_evidence(finding, "%s has the keys %s", path->port->name, path->port->pkeys);
    const struct end *peer = &g_array_index(path->peers, struct end, 0);
    finding_add_evidence(finding, "%s on %s has %s", peer->port->name, peer->process->host->name, peer->port->pkeys);
    return true;
}

#define SAME_RAIL_FIX                                                                                                 \
    "Keep the job on devices that reach each other (UCX_NET_DEVICES, NCCL_IB_HCA, FI_VERBS_IFACE), or route between " \
    "the subnets."

static bool judge_subnet_prefixes(struct why *why, const struct broken_path *path)
{
    const struct gid *own = port_gid(path->process, path->port, 0);
    const struct gid *theirs = NULL;
    FOR_EACH(const struct end, peer, path->peers) {
        theirs = peer->port ? port_gid(peer->process, peer->port, 0) : NULL;
        if (!own || !theirs || strncmp(own->address, theirs->address, SUBNET_PREFIX_LENGTH) == 0)
            return false;
    }
    if (!theirs)
        return false;
    const char *summary = intern_printf("%s and its peer are on different InfiniBand subnets.", path->port->name);
    finding_add_evidence(report(why, path, CONFIRMED, summary, SAME_RAIL_FIX), "their GIDs are %s and %s", own->address,
                         theirs->address);
    return true;
}

static bool judge_ip_route(struct why *why, const struct broken_path *path)
{
    if (!path->source || !interface_with_address(path->process, path->source) ||
        interface_on_subnet(path->process, path->peer) == interface_with_address(path->process, path->source))
        return false;
    const bool no_route = !is_completion(path->call) && path->call->code == ENETUNREACH;
    const char *summary = intern_printf(no_route ? "%s has no route to its peer's subnet."
                                                 : "The peer is on another subnet than %s, and never answered.",
                                        path->port->name);
    finding_add_evidence(report(why, path, no_route ? CONFIRMED : SUSPECTED, summary, SAME_RAIL_FIX),
                         "ping -I %s %s tests the route", shell_word(path->source), shell_word(path->peer));
    return true;
}

static bool is_explained(const struct why *why, const struct process *process)
{
    return why_finding_of(why, process, CAUSE_GID) || why_finding_of(why, process, CAUSE_MTU) ||
           why_finding_of(why, process, CAUSE_PORT_DRIVER);
}

static bool judge(struct why *why, const struct broken_path *path)
{
    if (!path->port || !never_answered(path))
        return false;
    if (!is_roce(path) && (judge_partitions(why, path) || judge_subnet_prefixes(why, path)))
        return true;
    if (is_explained(why, path->process))
        return false;
    const bool alive = peer_was_alive(why, path);
    if (is_roce(path) && (alive || path->peers->len == 0) && judge_ip_route(why, path))
        return true;
    if (!alive)
        return false;
    const char *summary =
        intern_printf("%s is active and its peer was running, but not one message got through.", path->port->name);
    report(why, path, SUSPECTED, summary,
           "Run ib_write_bw between the two hosts, with -d for each pair of devices. If only some pairs "
           "fail: " SAME_RAIL_FIX);
    return true;
}

static void find_partition_route(struct why *why)
{
    for_each_broken_path(why, judge);
}
LEFTOVER_RULE(CAUSE_PARTITION_ROUTE, find_partition_route);

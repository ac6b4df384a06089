/* mtu: packets of one end's size do not fit the other end, or something between them. */
#include "why/layers/verbs_ends.h"

#include <errno.h>

#define ONE_MTU_FIX \
    "Use one MTU throughout, on both ends and on the switches. An Ethernet MTU of 1500 allows a RoCE MTU of 1024."

/* The largest RoCE packet that an Ethernet MTU of 1500 lets through. */
enum { PLAIN_ETHERNET_PATH_MTU = 1024 };

static bool report(struct why *why, const struct broken_path *path, enum confidence confidence, const char *summary,
                   const char *fix)
{
    struct finding *finding = why_add_finding(why, path->process,
                                              &(struct finding){.cause = CAUSE_MTU,
                                                                .severity = failure_severity(why, path->process),
                                                                .confidence = confidence,
                                                                .summary = summary,
                                                                .fix = fix});
    finding_add_evidence(finding, "%s", call_describe(path->call));
    return true;
}

/* The peer's path MTU, if it is traced and no process there has this end's. */
static int64_t other_mtu(const struct broken_path *path, int64_t own)
{
    int64_t other = UNKNOWN_NUMBER;
    FOR_EACH(const struct end, peer, path->peers) {
        const int64_t mtu = detail_number(peer->details, "path_mtu", UNKNOWN_NUMBER);
        if (mtu == own)
            return UNKNOWN_NUMBER;
        other = MAX(other, mtu);
    }
    return other;
}

static int64_t active_mtu(const struct broken_path *path)
{
    FOR_EACH_CALL(call, path->process, "ibv_query_port")
        if (!call->failed && path->port && call_port(path->process, call) == path->port)
            return call_number(call, "active_mtu");
    return UNKNOWN_NUMBER;
}

static bool is_size_error(const struct call *call)
{
    static const char *const errors[] = {"IBV_WC_RETRY_EXC_ERR", "IBV_WC_REM_INV_REQ_ERR", "IBV_WC_LOC_LEN_ERR",
                                         "IBV_WC_BAD_RESP_ERR", NULL};
    return g_strv_contains(errors, call->error);
}

static bool judge(struct why *why, const struct broken_path *path)
{
    const struct call *call = path->call;
    const int64_t own = call_number(call, "path_mtu");
    const int64_t bytes = call_number(call, "bytes");
    const int64_t active = active_mtu(path);
    if (own <= 0)
        return false;
    if (active > 0 && own > active &&
        (is_completion(call) ? is_size_error(call) && bytes > active : call->code == EINVAL))
        return report(
            why, path, CONFIRMED,
            intern_printf("The path MTU of %d is more than %s carries, %d.", (int)own, path->port->name, (int)active),
            ONE_MTU_FIX);
    if (!is_size_error(call))
        return false;

    const int64_t other = other_mtu(path, own);
    if (other > 0 && bytes > MIN(own, other))
        return report(why, path, CONFIRMED,
                      intern_printf("The two ends of a connection differ in path MTU: %d and %d.", (int)MIN(own, other),
                                    (int)MAX(own, other)),
                      ONE_MTU_FIX);

    const bool only_large_fail = call_number(call, "completed") > 0 && bytes > PLAIN_ETHERNET_PATH_MTU &&
                                 call_number(call, "largest_completed") <= PLAIN_ETHERNET_PATH_MTU;
    if (is_roce(path) && own > PLAIN_ETHERNET_PATH_MTU && only_large_fail &&
        same_text(call->error, "IBV_WC_RETRY_EXC_ERR") && peer_was_alive(why, path))
        return report(
            why, path, SUSPECTED,
            intern_printf("Small messages arrive, but the first to need packets of %d bytes did not: a switch may "
                          "drop jumbo frames.",
                          (int)own),
            intern_printf("ping -M do -s %d between the hosts settles it. " ONE_MTU_FIX, (int)own));
    return false;
}

/* The interface that a process's traffic to other hosts left by. */
static const struct interface *outward_interface(const struct why *why, const struct process *process)
{
    const struct path *path = why_path_of(why, process, SCOPE_BETWEEN_HOSTS);
    if (!path || !path->device || !is_ip_fabric(path->fabric))
        return NULL;
    const struct interface *interface = process_interface(process, path->device);
    return interface && interface->mtu > 0 ? interface : NULL;
}

/* TCP agrees on a segment size, so it usually survives ends that differ. Datagrams do not. */
static void compare_interfaces(struct why *why)
{
    const struct process *smallest = NULL;
    int64_t least = INT64_MAX;
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        const struct interface *interface = outward_interface(why, process);
        if (interface && interface->mtu < least) {
            smallest = process;
            least = interface->mtu;
        }
    }
    const bool finished = why->run->outcome == OUTCOME_FINISHED;
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        const struct interface *interface = outward_interface(why, process);
        if (!smallest || !interface || interface->mtu == least)
            continue;
        const bool is_udp = why_used(why, process, FABRIC_UDP);
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){.cause = CAUSE_MTU,
                              .severity = finished ? SEVERITY_NOTE
                                          : is_udp ? SEVERITY_ERROR
                                                   : SEVERITY_WARNING,
                              .confidence = finished || is_udp ? CONFIRMED : SUSPECTED,
                              .summary = intern_printf("%s has an MTU of %d, but another host's is %d.",
                                                       interface->name, (int)interface->mtu, (int)least),
                              .fix = intern_printf("ip link set %s mtu %d, or raise it on every host and switch.",
                                                   shell_word(interface->name), (int)least)});
        finding_add_evidence(finding, "%s on %s has an MTU of %d", outward_interface(why, smallest)->name,
                             smallest->host->name, (int)least);
    }
}

static void find_mtu(struct why *why)
{
    for_each_broken_path(why, judge);
    compare_interfaces(why);
}
RUN_RULE(find_mtu);

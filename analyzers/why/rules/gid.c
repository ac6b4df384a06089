/* gid: a RoCE path was set up from no GID, from an empty entry, or from one that does not suit the peer. */
#include "why/layers/verbs_ends.h"

#include <errno.h>
#include <gio/gio.h>
#include <string.h>

#define EMPTY_GID "::"

/* The way the shim writes a GID: an IPv4 address where it stands for one. */
static const char *short_form(const struct gid *gid)
{
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(gid->address);
    g_autofree char *text = address ? g_inet_address_to_string(address) : g_strdup(gid->address);
    const bool is_mapped = g_str_has_prefix(text, "::ffff:") && strchr(text, '.');
    return intern(is_mapped ? text + strlen("::ffff:") : text);
}

static bool is_ipv4(const char *address)
{
    return strchr(address, '.') != NULL;
}

static bool is_link_local(const char *address)
{
    return g_str_has_prefix(address, "fe80:");
}

static bool is_on_peers_subnet(const struct broken_path *path, const char *address)
{
    const struct interface *interface = interface_on_subnet(path->process, path->peer);
    return interface && interface == interface_with_address(path->process, address);
}

/* The entry that is likeliest to work: routable, on the peer's subnet, RoCE v2 and IPv4, in that order. */
static const struct gid *best_gid(const struct broken_path *path)
{
    const struct gid *best = NULL;
    int best_score = -1;
    FOR_EACH_OF(gid, gid, path->process) {
        if (!path->port || !same_text(gid->name, path->port->name))
            continue;
        const char *address = short_form(gid);
        const bool routable = !is_link_local(address);
        const int score = routable << 3 | (routable && is_on_peers_subnet(path, address)) << 2 |
                          (strstr(gid->type, "v2") != NULL) << 1 | is_ipv4(address);
        if (score > best_score) {
            best = gid;
            best_score = score;
        }
    }
    return best;
}

static const char *fix_for(const struct broken_path *path)
{
    const struct gid *gid = best_gid(path);
    if (!gid)
        return "Give the port's interface an IP address; show_gids then lists the index to use.";
    const int index = (int)gid->index;
    return intern_printf("Use GID index %d (%s, %s), and its like on every host: UCX_IB_GID_INDEX=%d, "
                         "FI_VERBS_GID_IDX=%d, NCCL_IB_GID_INDEX=%d, or the program's own option.",
                         index, short_form(gid), gid->type, index, index, index);
}

static bool report(struct why *why, const struct broken_path *path, enum confidence confidence, const char *summary)
{
    struct finding *finding =
        why_add_finding(why, path->process,
                        &(struct finding){.cause = CAUSE_GID,
                                          .severity = failure_severity(why, path->process),
                                          .confidence = confidence,
                                          .lost = used_rdma(why, path->process) ? FABRIC_OTHER : FABRIC_VERBS,
                                          .summary = summary,
                                          .fix = fix_for(path)});
    finding_add_evidence(finding, "%s", call_describe(path->call));
    FOR_EACH_OF(gid, gid, path->process)
        if (path->port && same_text(gid->name, path->port->name))
            finding_add_evidence(finding, "%s has GID %d: %s, %s", gid->name, (int)gid->index, short_form(gid),
                                 gid->type);
    return true;
}

/* The RoCE version of the peer, if it is traced and every process there has another one than this end. */
static const char *other_version(const struct broken_path *path)
{
    const char *own = call_detail(path->call, "gid_type");
    const char *other = NULL;
    FOR_EACH(const struct end, peer, path->peers) {
        other = detail(peer->details, "gid_type");
        if (!own || same_text(other, own))
            return NULL;
    }
    return other;
}

static bool judge_mismatch(struct why *why, const struct broken_path *path, int index)
{
    const char *port = path->port->name;
    const bool was_refused = !is_completion(path->call) && path->call->code == EINVAL;
    if (!was_refused && !never_answered(path))
        return false;
    if (same_text(path->peer, EMPTY_GID))
        return report(why, path, CONFIRMED, "The peer gave an empty GID as its address, so its GID index is not set.");
    if (is_ipv4(path->source) != is_ipv4(path->peer))
        return report(why, path, CONFIRMED,
                      intern_printf("GID index %d of %s is %s, but the peer's GID is not.", index, port,
                                    is_ipv4(path->source) ? "IPv4" : "IPv6"));
    if (was_refused)
        return false;
    if (other_version(path))
        return report(why, path, CONFIRMED,
                      intern_printf("GID index %d of %s is %s, but the peer uses %s.", index, port,
                                    call_detail(path->call, "gid_type"), other_version(path)));

    const struct gid *best = best_gid(path);
    if (!best || best->index == index)
        return false;
    if (is_link_local(path->source) && !is_link_local(short_form(best)))
        return report(
            why, path, SUSPECTED,
            intern_printf("GID index %d of %s is link-local, so its packets cannot cross a router.", index, port));
    if (!is_on_peers_subnet(path, path->source) && is_on_peers_subnet(path, short_form(best)))
        return report(
            why, path, SUSPECTED,
            intern_printf("GID index %d of %s is not on the peer's subnet, and another one is.", index, port));
    return false;
}

static const struct call *last_gid_query(const struct process *process)
{
    const struct call *last = NULL;
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (call->op->layer == FT_LAYER_VERBS && g_str_has_prefix(call->op->name, "ibv_query_gid"))
            last = call;
    return last;
}

/* Programs that read an empty entry take it to mean that the port needs none, and go on without. */
static int empty_index_read(const struct process *process)
{
    const struct call *query = last_gid_query(process);
    const bool was_the_only_one = query && verbs_successes(process, "ibv_query_gid") == 1;
    return was_the_only_one && same_text(call_detail(query, "gid"), EMPTY_GID) ? (int)call_number(query, "index")
                                                                               : UNKNOWN_NUMBER;
}

static bool judge(struct why *why, const struct broken_path *path)
{
    if (!path->port || !path->source || !port_is_active(path->port))
        return false;
    const int index = (int)call_number(path->call, "gid_index");
    const int empty = same_text(path->source, EMPTY_GID)         ? index
                      : index == UNKNOWN_NUMBER && is_roce(path) ? empty_index_read(path->process)
                                                                 : UNKNOWN_NUMBER;
    if (empty != UNKNOWN_NUMBER)
        return report(why, path, CONFIRMED, intern_printf("GID index %d of %s is empty.", empty, path->port->name));
    if (!is_roce(path))
        return false;
    if (index == UNKNOWN_NUMBER)
        return report(
            why, path, CONFIRMED,
            intern_printf("%s is RoCE, which needs a GID, but the path was addressed by LID.", path->port->name));
    return judge_mismatch(why, path, index);
}

static void find_gid(struct why *why)
{
    for_each_broken_path(why, judge);
}
RUN_RULE(find_gid);

/* Some programs look the entry up first, and give up there. */
static void find_refused_index(struct why *why, const struct process *process)
{
    if (!process_ended_badly(process) || process_fact(process, "verbs-source", NULL) || blocking_failure(process, NULL))
        return;
    const struct call *last = last_gid_query(process);
    const struct rdma_port *port = last && last->failed && !last->inside ? call_port(process, last) : NULL;
    if (port && port_is_active(port) && !port_gid(process, port, call_number(last, "index")))
        report(why, &(struct broken_path){.process = process, .call = last, .port = port, .peer = EMPTY_GID}, CONFIRMED,
               intern_printf("%s has no GID at index %d.", port->name, (int)call_number(last, "index")));
}
PROCESS_RULE(find_refused_index);

#include "why/layers/ucx.h"

#include "why/layer.h"
#include "why/layers/verbs.h"

#include <string.h>

static bool used_ucp(const struct process *process)
{
    guint position = 0;
    return process_next_call(process, "ucp_init", &position);
}

static bool has_rdma_hardware(const struct process *process)
{
    return process_rdma_device(process, NULL) || process_adapter(process, NULL);
}

/* The deepest call that failed inside `call`, which is where the trouble began. */
static const char *describe_failure(const struct process *process, const struct call *call)
{
    const struct call *deepest = call;
    FOR_EACH_POINTER(const struct call, inner, process->calls)
        if (inner->failed && inner != deepest && call_is_within(inner, deepest))
            deepest = inner;
    return call_failure(deepest);
}

static const struct call *failed_interface(const struct process *process, const struct ucx_resource *resource)
{
    FOR_EACH_CALL(call, process, "uct_iface_open")
        if (call->failed && detail_is(call->arguments, "transport", resource->transport) &&
            detail_is(call->arguments, "device", resource->device))
            return call;
    return NULL;
}

static bool lacks_verbs_module(const struct process *process)
{
    const struct fact *context = process_fact(process, "ucx", "context");
    const char *details = context ? context->details : NULL;
    for (const char *component; (component = detail_next(&details, "component"));)
        if (same_text(component, "ib"))
            return false;
    return context && detail(context->details, "component");
}

/* Why UCX has no RDMA transport that it can use, or NULL if it has one. */
static const char *why_no_rdma(const struct process *process, const GArray *offered)
{
    const struct call *failed_open = NULL;
    FOR_EACH(const struct ucx_resource, resource, offered) {
        if (!ucx_is_rdma(resource->fabric))
            continue;
        failed_open = failed_interface(process, resource);
        if (!failed_open)
            return NULL;
    }
    if (failed_open)
        return describe_failure(process, failed_open);
    if (!has_rdma_hardware(process))
        return "the host has no RDMA device";
    if (lacks_verbs_module(process))
        return "UCX has not loaded its verbs module, libuct_ib";
    FOR_EACH_CALL(call, process, "uct_md_open") {
        const char *domain = detail(call->arguments, "domain");
        if (!domain || !process_rdma_device(process, domain))
            continue;
        if (call->failed)
            return intern_printf("UCX could not open %s: %s", domain, describe_failure(process, call));
        return active_port(process, NULL) ? intern_printf("UCX opened %s but has no transport for it", domain)
                                          : "no RDMA port is active";
    }
    const char *obstacle = rdma_lost_reason(process);
    return intern_printf("ibv_get_device_list gave UCX no device%s%s", obstacle ? ", since " : "",
                         obstacle ? obstacle : "");
}

/* The UCX channel of a traffic row, or NULL. */
static const struct channel *channel_of(const struct process *process, const struct ft_event_traffic *row)
{
    const struct channel *channel = process_channel(process, row->channel);
    return channel && channel->layer == FT_LAYER_UCX ? channel : NULL;
}

/* The lane for short messages also announces each rendezvous, so it shares in a path on its own fabric. */
static bool carried_traffic(const struct process *process, const struct ucx_resource *resource)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = channel_of(process, row);
        if (!channel)
            continue;
        const bool is_channel =
            same_text(channel->name, resource->transport) && same_text(channel->device, resource->device);
        const bool announces = detail_is(channel->details, "messages", resource->name) &&
                               ucx_fabric(process, channel->name, channel->device) == resource->fabric;
        if ((is_channel || announces) && process_sent_on(process, FT_LAYER_UCX, channel->name))
            return true;
    }
    return false;
}

static bool is_lane(const struct process *process, const struct ucx_resource *resource)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = channel_of(process, row);
        const char *details = channel ? channel->details : NULL;
        for (const char *lane; (lane = detail_next(&details, "lane"));)
            if (same_text(lane, resource->name))
                return true;
    }
    return false;
}

static const char *why_outranked(const struct process *process, const struct ucx_resource *resource)
{
    if (!process_sent_on(process, FT_LAYER_UCX, NULL))
        return "UCX was opened, but carried none of the traffic";
    if (is_lane(process, resource))
        return "a further lane of an endpoint: for connecting, remote memory or a share of large messages";
    if (resource->fabric == FABRIC_SELF)
        return "it reaches only the process itself";
    if (resource->fabric == FABRIC_SHM && !process_sent_on(process, FT_LAYER_UCX, "sysv") &&
        !process_sent_on(process, FT_LAYER_UCX, "posix"))
        return "it reached none of the peers that were sent to";
    return "UCX scored another transport higher for each peer";
}

static void judge(const struct process *process, const struct ucx_resource *resource, struct candidate *candidate)
{
    const char *option = ucx_excluding_option(process, resource);
    const struct call *failure = failed_interface(process, resource);
    if (carried_traffic(process, resource)) {
        candidate->verdict = VERDICT_CHOSEN;
        candidate->reason = "it carried traffic";
    } else if (failure) {
        candidate->verdict = VERDICT_REJECTED;
        candidate->reason = describe_failure(process, failure);
    } else if (option) {
        candidate->verdict = VERDICT_EXCLUDED;
        candidate->reason = intern_printf("%s leaves it out", ucx_option_describe(process, option));
    } else {
        candidate->verdict = VERDICT_OUTRANKED;
        candidate->reason = why_outranked(process, resource);
    }
}

static void add_candidates(struct why *why, const struct process *process)
{
    if (!used_ucp(process))
        return;
    g_autoptr(GArray) offered = ucx_offered(process);
    bool rdma_offered = false;
    FOR_EACH(const struct ucx_resource, resource, offered) {
        struct candidate candidate = {.layer = FT_LAYER_UCX, .name = resource->name, .fabric = resource->fabric};
        judge(process, resource, &candidate);
        why_add_candidate(why, process, &candidate);
        rdma_offered = rdma_offered || ucx_is_rdma(resource->fabric);
    }
    if (offered->len && !rdma_offered)
        why_add_candidate(why, process,
                          &(struct candidate){.layer = FT_LAYER_UCX,
                                              .name = "ib",
                                              .fabric = FABRIC_VERBS,
                                              .verdict = has_rdma_hardware(process) ? VERDICT_REJECTED : VERDICT_ABSENT,
                                              .reason = why_no_rdma(process, offered)});
}

const char *ucx_fallback_cause(const struct process *process)
{
    if (!used_ucp(process) || !has_rdma_hardware(process) || !ucx_wants_rdma(process))
        return NULL;
    g_autoptr(GArray) offered = ucx_offered(process);
    return why_no_rdma(process, offered);
}

static void decide(const struct process *process, struct route *route)
{
    const char *failure = route->fabric == FABRIC_TCP ? ucx_fallback_cause(process) : NULL;
    if (failure) {
        route_decide(route, DECIDED_FALLBACK, intern_printf("UCX fell back to TCP: %s", failure));
        return;
    }
    g_autoptr(GArray) offered = ucx_offered(process);
    const char *option = NULL, *rival = NULL;
    FOR_EACH(const struct ucx_resource, resource, offered) {
        const char *excluding = ucx_excluding_option(process, resource);
        const bool is_local = resource->fabric == FABRIC_SHM || resource->fabric == FABRIC_SELF;
        /* Which network devices are allowed has no bearing on a path that needs none. */
        if (excluding && !option && (same_text(excluding, "UCX_TLS") || route->scope != SCOPE_WITHIN_HOST))
            option = excluding;
        if (!excluding && !is_local && resource->fabric != route->fabric && resource->fabric != FABRIC_OTHER)
            rival = resource->transport;
    }
    if (option)
        route_decide(route, DECIDED_SETTING, ucx_option_describe(process, option));
    else if (rival)
        route_decide(route, DECIDED_PRIORITY, intern_printf("UCX scored it above %s", rival));
    else if (offered->len)
        route_decide(route, DECIDED_ONLY_OPTION, "UCX has no other transport that reaches these peers");
}

/* An endpoint's two lanes make one path, "UCX sysv+cma", when they are on one fabric. */
static const char *label_of(const struct process *process, const struct channel *channel)
{
    const char *lanes[] = {detail(channel->details, "messages"), detail(channel->details, "bulk")};
    if (lanes[0] && lanes[1]) {
        g_auto(GStrv) messages = g_strsplit(lanes[0], "/", 2);
        g_auto(GStrv) bulk = g_strsplit(lanes[1], "/", 2);
        if (g_strv_length(messages) == 2 && g_strv_length(bulk) == 2 && !same_text(messages[0], bulk[0]) &&
            ucx_fabric(process, messages[0], messages[1]) == ucx_fabric(process, bulk[0], bulk[1]))
            return intern_printf("UCX %s+%s", messages[0], bulk[0]);
    }
    return intern_printf("UCX %s", channel->name);
}

/* What a client posts while it is still connecting goes the way of what it posts afterwards. */
static const struct channel *settled_channel(const struct process *process, const struct channel *channel)
{
    if (!same_text(channel->name, "unknown"))
        return channel;
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *other = channel_of(process, row);
        if (other && detail(other->details, "messages"))
            return other;
    }
    return channel;
}

static void describe(const struct process *process, const struct channel *channel, struct route *route)
{
    channel = settled_channel(process, channel);
    const char *messages = detail(channel->details, "messages");
    const bool to_itself = messages && g_str_has_prefix(messages, "self/");
    route->fabric = to_itself ? FABRIC_SELF : ucx_fabric(process, channel->name, channel->device);
    route->label = to_itself ? "UCX self" : label_of(process, channel);
    if (route->fabric == FABRIC_SHM || route->fabric == FABRIC_SELF) {
        route->scope = SCOPE_WITHIN_HOST;
    } else if (channel->device[0]) {
        route->device = ucx_is_rdma(route->fabric) ? ucx_device_without_port(channel->device) : channel->device;
        route->link = device_link(process, channel->device);
    }
    if (g_str_has_suffix(channel->name, "_mlx5"))
        route->below = "mlx5 (driven directly: verbs is not visible)";
    if (detail_is(channel->details, "api", "uct"))
        route_decide(route, DECIDED_ONLY_OPTION, "its caller opened this UCT transport by name");
    else if (route->fabric != FABRIC_OTHER)
        decide(process, route);
}

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    const char *name = failure->op->name;
    /* A peer that has already closed its end is how a job usually ends. */
    if (same_text(name, "ucp_ep_close"))
        return true;
    if (same_text(name, "uct_md_open")) {
        const char *domain = example ? detail(example->arguments, "domain") : NULL;
        return !domain || !process_rdma_device(process, domain) || why_used(why, process, FABRIC_VERBS);
    }
    /* Programs try options that only some releases have. */
    return same_text(name, "uct_md_query_tl_resources") || same_text(name, "ucp_config_modify");
}

const struct why_layer why_layer_UCX = {add_candidates, describe, is_probing};

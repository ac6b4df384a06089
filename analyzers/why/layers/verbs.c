/* The candidates of the verbs layer are the host's RDMA devices. */
#include "why/layers/verbs.h"

#include "why/layer.h"
#include "why/layers/nccl.h"

#define CHOSEN_REASON "the program's connections use it"

static bool carried_traffic(const struct process *process, const char *device)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = process_channel(process, row->channel);
        if (channel && channel->layer == FT_LAYER_VERBS && (row->sent || row->received) &&
            !(row->enclosing & FT_IN_CONTROL_CALL) && (!device || same_text(channel->device, device)))
            return true;
    }
    return false;
}

/* The target of one-sided operations posts nothing, but it does connect. */
static bool was_connected(const struct process *process, const char *device)
{
    return process_fact(process, "verbs-source", device) != NULL;
}

static bool was_opened(const struct process *process, const char *device)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (call->op->layer == FT_LAYER_VERBS && same_text(call_detail(call, "device"), device))
            return true;
    return false;
}

static bool is_used_directly(const struct process *process)
{
    const unsigned choosers =
        FT_LAYER_BIT(FT_LAYER_LIBFABRIC) | FT_LAYER_BIT(FT_LAYER_UCX) | FT_LAYER_BIT(FT_LAYER_DAPL);
    return !(process->layers_used & choosers);
}

static void judge(const struct why *why, const struct process *process, const struct rdma_device *device,
                  struct candidate *candidate)
{
    const struct call *failure = blocking_failure(process, device->name);
    if (carried_traffic(process, device->name)) {
        candidate->verdict = VERDICT_CHOSEN;
        candidate->reason = CHOSEN_REASON;
    } else if ((candidate->reason = obstacle_text(process, device))) {
        candidate->verdict = VERDICT_REJECTED;
    } else if (why->run->layers[FT_LAYER_VERBS] == LAYER_BYPASSED && was_opened(process, device->name)) {
        candidate->verdict = VERDICT_UNKNOWN;
        candidate->reason = "it was opened, and its queues are driven without the verbs calls";
    } else if (failure) {
        candidate->verdict = VERDICT_REJECTED;
        candidate->reason = failure_summary(failure);
    } else if (was_connected(process, device->name)) {
        candidate->verdict = is_used_directly(process) ? VERDICT_CHOSEN : VERDICT_UNKNOWN;
        candidate->reason = is_used_directly(process) ? CHOSEN_REASON : "it was connected, but nothing was sent on it";
    } else if (carried_traffic(process, NULL)) {
        candidate->verdict = VERDICT_OUTRANKED;
        candidate->reason = intern_printf("%s is usable, but another device was picked", device->name);
    } else {
        candidate->verdict = VERDICT_UNKNOWN;
        candidate->reason =
            intern_printf(was_opened(process, device->name) ? "%s is usable and was opened, but nothing was sent on it"
                                                            : "%s is usable and was listed, but was never opened",
                          device->name);
    }
}

static void add_candidates(struct why *why, const struct process *process)
{
    if (!uses_layer(process, FT_LAYER_VERBS))
        return;
    bool any = false;
    FOR_EACH_OF(rdma_device, device, process) {
        struct candidate candidate = {.layer = FT_LAYER_VERBS, .name = device->name};
        candidate.fabric = verbs_fabric(device);
        judge(why, process, device, &candidate);
        why_add_candidate(why, process, &candidate);
        any = true;
    }
    if (!any && !carried_traffic(process, NULL))
        why_add_candidate(
            why, process,
            &(struct candidate){FT_LAYER_VERBS, "verbs", FABRIC_VERBS, VERDICT_ABSENT, "the host has no RDMA device"});
}

static unsigned usable_devices(const struct process *process)
{
    unsigned count = 0;
    FOR_EACH_OF(rdma_device, device, process)
        count += device_obstacle(process, device) == OBSTACLE_NONE;
    return count;
}

static void describe(const struct process *process, const struct channel *channel, struct route *route)
{
    const struct rdma_device *device = process_rdma_device(process, channel->device);
    const bool is_srd = detail_is(channel->details, "type", "SRD");
    const struct rdma_port *port = numbered_port(process, channel->device, detail_number(channel->details, "port", 0));
    route->fabric = is_srd ? FABRIC_EFA : verbs_fabric(device);
    route->label = is_srd ? "verbs SRD" : "verbs";
    route->device = channel->device;
    route->link = route->fabric == FABRIC_EFA ? NULL : device_link(process, port ? port->name : channel->device);
    if (is_used_directly(process) && usable_devices(process) == 1) {
        route_decide(route, DECIDED_ONLY_OPTION,
                     intern_printf("verbs is used directly, and %s is the only usable device", channel->device));
    } else if (is_used_directly(process)) {
        route->reason = intern_printf("verbs is used directly, and the caller picked %s", channel->device);
    }
    /* What a layer's helper threads post is that layer's own housekeeping, and no second path. */
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        if (detail_is(channel->details, "owner", ft_layer_name(layer)) && process_sent_on(process, layer, NULL))
            route->ignored = true;
    nccl_describe(process, channel, route);
}

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    if (same_text(failure->error, "IBV_WC_WR_FLUSH_ERR"))
        return example && !call_detail(example, "after");
    const enum ft_role role = failure->op->role;
    if (role != FT_ROLE_DISCOVER && role != FT_ROLE_OPEN && role != FT_ROLE_REGISTER && role != FT_ROLE_CONNECT)
        return false;
    /* A program that makes the query itself, and then gives up, was not just looking. */
    if (role == FT_ROLE_DISCOVER && example && !example->inside)
        return !process_ended_badly(process) || verbs_successes(process, failure->op->name) ||
               was_connected(process, NULL);
    /* What the caller could not do without was no test. */
    const struct call *caller = example ? example->parent : NULL;
    const bool failed_its_caller =
        role != FT_ROLE_DISCOVER && caller && caller->failed && caller->op->role == FT_ROLE_OPEN;
    return (!failed_its_caller && is_feature_test(process, failure->op, failure->code)) ||
           failure_severity(why, process) == SEVERITY_NOTE;
}

const struct why_layer why_layer_VERBS = {add_candidates, describe, is_probing};

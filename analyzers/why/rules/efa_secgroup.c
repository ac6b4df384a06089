/* efa-secgroup: EFA packets to a running peer vanish, as they do when the security group does not refer to itself. */
#include "why/layers/verbs_ends.h"

/* The device's completion codes, and what libfabric makes of the first. */
enum {
    EFA_UNRESPONSIVE = 13, /* also for a peer that never answered, on older firmware */
    EFA_UNREACHABLE = 15,
    LIBFABRIC_NEVER_SHOOK_HANDS = 4126,
};

static bool is_unanswered(const struct process *process, const struct call *call)
{
    const bool is_efa = call->op->layer == FT_LAYER_VERBS
                            ? call_fabric(process, call) == FABRIC_EFA || same_text(call_detail(call, "type"), "SRD")
                            : same_text(call_detail(call, "provider"), "efa");
    const int64_t code = call_number(call, "vendor_error");
    if (!is_efa)
        return false;
    return code == EFA_UNREACHABLE || code == LIBFABRIC_NEVER_SHOOK_HANDS ||
           (code == EFA_UNRESPONSIVE && call_number(call, "completed") <= 0);
}

/* libfabric knows whether the peer ever answered, so where it is in use its word counts. */
static const struct call *unanswered_call(const struct process *process)
{
    enum ft_layer layer = FT_LAYER_VERBS;
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_LIBFABRIC)
        if (call_number(call, "vendor_error") > 0)
            layer = FT_LAYER_LIBFABRIC;
    FOR_EACH_FAILED_CALL(call, process, layer)
        if (is_unanswered(process, call))
            return call;
    return NULL;
}

static void find_efa_secgroup(struct why *why)
{
    int64_t first = INT64_MAX;
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        const struct call *call = unanswered_call(process);
        if (call)
            first = MIN(first, host_time(process->host, call->start_ns));
    }
    if (first == INT64_MAX)
        return;
    /* A peer that had died does not answer either. */
    FOR_EACH_POINTER(const struct process, process, why->run->processes)
        if (!process_succeeded(process) && !unanswered_call(process) && !may_have_lived_until(process, first))
            return;

    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        const struct call *call = unanswered_call(process);
        if (!call)
            continue;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){
                .cause = CAUSE_EFA_SECGROUP,
                .severity = SEVERITY_ERROR,
                .confidence = SUSPECTED,
                .summary =
                    "An EFA peer is unreachable: it never answered, and no traced process had died. The security "
                    "group may not allow EFA traffic.",
                .fix = "Allow all traffic from and to the security group itself, inbound and outbound; 0.0.0.0/0 does "
                       "not cover EFA. The instances must also be in one availability zone. Check with: aws ec2 "
                       "describe-security-group-rules --filters Name=group-id,Values=GROUP"});
        finding_add_evidence(finding, "%s", call_describe(call));
        finding_add_evidence(finding, "EFA's code %d means that the peer did not respond",
                             (int)call_number(call, "vendor_error"));
    }
}
RUN_RULE(find_efa_secgroup);

/* peermem: the adapter cannot pin GPU memory without a peer-memory module or dma-buf. */
#include "why/layers/verbs.h"

#include <errno.h>

static const char *fix_for_missing_module(const struct process *process)
{
    const char *ofed = process_detail(process, "ofed", "installed", "version");
    if (ofed)
        return intern_printf(
            "modprobe nvidia-peermem. It is built against OFED, so after an upgrade to %s it refuses to "
            "load until the GPU driver (or nvidia-peer-memory-dkms) is reinstalled.",
            ofed);
    return "modprobe nvidia-peermem, which needs MLNX_OFED: the in-box drivers have no peer memory. With them, use a "
           "library that registers GPU memory through dma-buf, and NVIDIA's open kernel module.";
}

static void describe_modules(const struct process *process, struct finding *finding)
{
    const struct kernel_module *module = peer_memory_module(process);
    const char *ofed = process_detail(process, "ofed", "installed", "version");
    if (module)
        finding_add_evidence(finding, "%s is loaded", module->name);
    else
        finding_add_evidence(finding, "neither nvidia_peermem nor nv_peer_mem is in /sys/module");
    if (ofed)
        finding_add_evidence(finding, "%s is installed", ofed);
}

static void report_failure(struct why *why, const struct process *process, const struct call *call)
{
    struct finding finding = {.cause = CAUSE_PEERMEM};
    const bool found_another_way = process_fact(process, "registered-memory", "dmabuf") != NULL;
    finding.severity = found_another_way            ? SEVERITY_NOTE
                       : process_succeeded(process) ? SEVERITY_WARNING
                                                    : SEVERITY_ERROR;
    /* EFA's driver reaches GPU memory by itself. */
    if (!peer_memory_module(process) && call_fabric(process, call) != FABRIC_EFA) {
        finding.confidence = CONFIRMED;
        finding.summary = "GPU memory cannot be registered, because no peer-memory module is loaded.";
        finding.fix = fix_for_missing_module(process);
    } else {
        finding.confidence = SUSPECTED;
        finding.summary =
            "The adapter refused GPU memory: the GPU may lack GPUDirect RDMA, or its BAR1 window is full.";
        finding.fix = "nvidia-smi -q -d MEMORY shows the use of BAR1, and dmesg the driver's reason.";
    }
    struct finding *added = why_add_finding(why, process, &finding);
    finding_add_evidence(added, "%s", call_describe(call));
    describe_modules(process, added);
}

/* Before any job tries: a host that was set up for GPUDirect RDMA, and has lost the module. */
static void check_host(struct why *why, const struct process *process)
{
    if (peer_memory_module(process) || !process_kernel_module(process, "nvidia") ||
        !process_fact(process, "ofed", "installed") || !active_port_of_fabric(process, FABRIC_VERBS) ||
        process_fact(process, "registered-memory", "dmabuf") || process_fact(process, "registered-memory", "gpu"))
        return;
    const bool only_looked =
        process_succeeded(process) && loss_severity(why, process) == SEVERITY_WARNING && !fell_back(why, process);
    describe_modules(
        process,
        why_add_finding(why, process,
                        &(struct finding){.cause = CAUSE_PEERMEM,
                                          .severity = only_looked ? SEVERITY_WARNING : SEVERITY_NOTE,
                                          .confidence = CONFIRMED,
                                          .summary = "The host has GPUs and OFED, but no peer-memory module, so "
                                                     "only dma-buf can register GPU memory.",
                                          .fix = fix_for_missing_module(process)}));
}

static void find_peermem(struct why *why, const struct process *process)
{
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS)
        if (call->op->role == FT_ROLE_REGISTER && call->code == EFAULT &&
            same_text(call_detail(call, "memory"), "gpu")) {
            report_failure(why, process, call);
            return;
        }
    check_host(why, process);
}
PROCESS_RULE(find_peermem);

#include "why/symptoms.h"

enum { TELLING_BYTES = 64 << 20 };

/* The driver's library alone proves nothing: CUDA-aware MPIs load it into every program. */
static const struct library *cuda_user(const struct process *process)
{
    const struct library *runtime = process_library(process, "libcudart");
    return runtime ? runtime : process_library(process, "libnccl");
}

static bool registers_only_host_memory(const struct process *process)
{
    FOR_EACH_FACT(fact, process, "registered-memory")
        if (!same_text(fact->subject, "host"))
            return false;
    return process_fact(process, "registered-memory", "host");
}

static void host_staging(struct why *why, const struct process *process)
{
    const struct library *library = process_kernel_module(process, "nvidia") ? cuda_user(process) : NULL;
    if (!library || !registers_only_host_memory(process) || peer_memory_module(process))
        return;
    uint64_t bytes = 0;
    FOR_EACH_OF(rdma_device, device, process)
        bytes += bytes_sent_on_device(process, device->name);
    if (bytes == 0)
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_HOST_STAGING,
            .severity = bytes >= TELLING_BYTES ? SEVERITY_WARNING : SEVERITY_NOTE,
            .confidence = SUSPECTED,
            .summary = "This GPU program gave the adapter only host memory, and the host has no peer-memory module, so "
                       "GPU data is probably copied through the host.",
            .fix =
                "Run `modprobe nvidia-peermem`, or use the open kernel driver, which has dma-buf. To check, look for "
                "cuda among the memory types of the adapter in `ucx_info -d`, or for GDRDMA with NCCL_DEBUG=INFO.",
        });
    finding_add_evidence(finding, "%s is loaded, and rank %d sent %s by RDMA", library->path, process->rank,
                         format_bytes(bytes));
    finding_add_evidence(finding,
                         "no GPU memory or dma-buf was registered; neither nvidia_peermem nor nv_peer_mem is loaded");
}
PROCESS_RULE(host_staging);

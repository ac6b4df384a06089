/* acs: GPU memory registers, but the adapter's accesses to it are sent up to the CPU, and refused there. */
#include "why/layers/verbs.h"

static void find_acs(struct why *why, const struct process *process)
{
    if (!process_fact(process, "registered-memory", "gpu") && !process_fact(process, "registered-memory", "dmabuf"))
        return;
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS) {
        if (!same_text(call->error, "IBV_WC_LOC_PROT_ERR"))
            continue;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){.cause = CAUSE_ACS,
                              .severity = SEVERITY_ERROR,
                              .confidence = SUSPECTED,
                              .summary =
                                  "GPU memory was registered, but the adapter then could not reach a buffer: PCIe "
                                  "ACS or the IOMMU may redirect traffic between the two.",
                              .fix = "If sudo lspci -vvv | grep ACSCtl shows SrcValid+ on the switches between GPU and "
                                     "adapter, have the administrator turn ACS off, and boot with iommu=pt."});
        finding_add_evidence(finding, "%s", call_describe(call));
        const char *iommu = process_detail(process, "kernel", "linux", "iommu");
        if (iommu)
            finding_add_evidence(finding, "IOMMU: %s", iommu);
        return;
    }
}
PROCESS_RULE(find_acs);

#include "why/layers/libfabric.h"

#include <errno.h>

static void find_cxi_vni(struct why *why, const struct process *process)
{
    const char *vnis = setting_value(process, "SLINGSHOT_VNIS");
    if (vnis && *vnis)
        return;
    FOR_EACH_CALL(call, process, "fi_domain") {
        if (!call->failed || call->code != -ENOSYS || !detail_is(call->arguments, "provider", "cxi") ||
            process_sent_on(process, FT_LAYER_LIBFABRIC, "cxi"))
            continue;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){.cause = CAUSE_CXI_VNI,
                              .severity = severity_by_exit(process),
                              .confidence = CONFIRMED,
                              .summary =
                                  "The job was given no Slingshot VNI, so the cxi provider cannot open the adapter.",
                              .fix = why->run->hosts->len == 1
                                         ? "srun --network=single_node_vni (with PALS: mpiexec --single-node-vni)"
                                         : "start the ranks with srun or PALS, which set SLINGSHOT_VNIS",
                              .lost = FABRIC_CXI});
        finding_add_evidence(finding, "%s", call_describe(call));
        finding_add_evidence(finding, "SLINGSHOT_VNIS is not set");
        return;
    }
}
PROCESS_RULE(find_cxi_vni);

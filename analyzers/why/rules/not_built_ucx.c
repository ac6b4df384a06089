/* UCX reaches RDMA devices only through its module libuct_ib, which packagers often ship apart or not at all. */
#include "why/symptoms.h"

#define MODULE "libuct_ib"

static void ucx_without_verbs(struct why *why, const struct process *process)
{
    const struct library *ucx = process_library(process, "libuct");
    if (!ucx || !uses_layer(process, FT_LAYER_UCX) || list_has(ucx->plugins, MODULE) ||
        list_has(ucx->needs, "libibverbs") || process_library(process, MODULE) ||
        process_setting(process, "UCX_MODULE_DIR"))
        return;
    const struct rdma_port *port = active_port_of_fabric(process, FABRIC_VERBS);
    if (!port || why_used(why, process, FABRIC_VERBS))
        return;
    const bool stayed_in_memory = why->run->outcome == OUTCOME_FINISHED && !is_doctor_run(why->run) &&
                                  why_used(why, process, FABRIC_SHM) && !why_used(why, process, FABRIC_TCP);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_NOT_BUILT,
            .severity = stayed_in_memory ? SEVERITY_NOTE : severity_by_outcome(why),
            .confidence = CONFIRMED,
            .lost = FABRIC_VERBS,
            .summary = intern_printf("%s is up, but this UCX has no verbs module.", port->device),
            .fix = "Install the module (the package ucx-ib), load another UCX, or install rdma-core's headers and "
                   "rebuild with `./configure --with-verbs`.",
        });
    finding_add_evidence(finding, "%s has no ucx/" MODULE " beside it; its modules: %s", ucx->path,
                         *ucx->plugins ? ucx->plugins : "none");
}
PROCESS_RULE(ucx_without_verbs);

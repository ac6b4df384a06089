/* An MPI that has only TCP between hosts: it never loaded a fabric library, and no setting kept it from one. */
#include "why/symptoms.h"

static bool reached_for_a_fabric(const struct why *why, const struct process *process)
{
    static const char *const libraries[] = {"libibverbs", "libfabric", "libucp", "libpsm2", "libdat2"};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (process_library(process, libraries[i]))
            return true;
    FOR_EACH_POINTER(const struct candidate, candidate, why_share(why, process)->candidates)
        if (candidate->verdict == VERDICT_EXCLUDED)
            return true;
    return process_load_failure(process, NULL) || user_setting(process, "OMPI_MCA_pml") ||
           user_setting(process, "OMPI_MCA_btl") || user_setting(process, "I_MPI_FABRICS");
}

static void mpi_without_rdma(struct why *why, const struct process *process)
{
    const struct rdma_port *port = why->run->mpi ? active_port(process, NULL) : NULL;
    const struct path *path = port ? why_path_of(why, process, SCOPE_BETWEEN_HOSTS) : NULL;
    const struct rdma_device *device = port ? process_rdma_device(process, port->device) : NULL;
    if (!path || !device || path->fabric != FABRIC_TCP || reached_for_a_fabric(why, process))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_NOT_BUILT,
            .severity = SEVERITY_WARNING,
            .confidence = CONFIRMED,
            .lost = device_fabric(device),
            .summary = intern_printf("%s is up, but this %s has no transport for it, so the job ran over TCP.",
                                     device->name, why->run->mpi),
            .fix = "Load another build, or rebuild it: Open MPI with `--with-ucx` or `--with-ofi`, MPICH with "
                   "`--with-device=ch4:ucx` or `ch4:ofi`.",
        });
    finding_add_evidence(finding, "it loaded none of UCX, libfabric and libibverbs, and no setting excludes them");
}
PROCESS_RULE(mpi_without_rdma);

/* Every process is rank 0 of 1, because the launcher and the library share no process-management interface. */
#include "why/layers/mpi.h"

static const struct launcher {
    const char *variable, *name, *fix;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's launcher", NULL},
    {"SLURM_STEP_NUM_TASKS", "srun",
     "use the plug-in that it speaks: `srun --mpi=pmix` for Open MPI, `srun --mpi=pmi2` for "
     "MPICH, MVAPICH and Intel MPI (`srun --mpi=list` shows what there is)"},
    {"PMI_SIZE", "MPICH's or Intel MPI's launcher", NULL},
};

static int64_t size_in(const struct process *process, const char *variable)
{
    FOR_EACH_OF(setting, setting, process)
        if (same_text(setting->name, variable) && same_text(setting->origin, "environment"))
            return g_ascii_strtoll(setting->value, NULL, 10);
    return 0;
}

/* A launcher that started just this one, inside a larger step, meant it to be alone. */
static const struct launcher *launcher_of_many(const struct process *process)
{
    const struct call *init = process_call_with_role(process, FT_ROLE_INIT);
    if (!mpi_initialised(process) || detail_number(init->results, "size", 0) != 1)
        return NULL;
    if (size_in(process, is_open_mpi(process) ? "OMPI_COMM_WORLD_SIZE" : "PMI_SIZE") == 1)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (size_in(process, launchers[i].variable) > 1)
            return &launchers[i];
    return NULL;
}

static void find_singleton(struct why *why, const struct process *process)
{
    const struct launcher *launcher = launcher_of_many(process);
    if (!launcher)
        return;
    const char *library = mpi_library(process);
    library = library ? library : "the MPI library";
    const int64_t size = size_in(process, launcher->variable);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_SINGLETON,
            .severity = SEVERITY_ERROR,
            /* One task of a step may well run an MPI program of its own. */
            .confidence = why->run->processes->len > 1 ? CONFIRMED : SUSPECTED,
            .summary = intern_printf("Each process is rank 0 of 1, although %s started %" G_GINT64_FORMAT
                                     ": %s cannot talk to it.",
                                     launcher->name, size, library),
            .fix = intern_printf("Start the program with the mpiexec that came with %s, or %s.", library,
                                 launcher->fix ? launcher->fix : "rebuild it with this launcher's mpicc"),
        });
    finding_add_evidence(finding, "MPI_COMM_WORLD has size 1, and %s=%" G_GINT64_FORMAT, launcher->variable, size);
    const char *path = process_detail(process, "mpi", "library", "path");
    if (path)
        finding_add_evidence(finding, "the program loaded %s", path);
    const char *parent = process_detail(process, "process", "parent", "program");
    if (parent)
        finding_add_evidence(finding, "its parent process is %s", parent);
}
PROCESS_RULE(find_singleton);

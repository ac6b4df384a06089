/* Intel MPI's fabric settings: values that no release knows, and those that a current release ignores. */
#include "why/layers/mpi_intel.h"

#include <string.h>

static const char *const old_fabrics[] = {"shm", "dapl", "ofa", "tcp", "tmi", "ofi", NULL};
static const char *const current_fabrics[] = {"shm", "ofi", NULL};

/* What does today what a removed fabric did. */
static const char *replacement(const char *fabric)
{
    if (same_text(fabric, "tcp"))
        return "FI_PROVIDER=tcp";
    return same_text(fabric, "tmi") ? "FI_PROVIDER=psm2" : "FI_PROVIDER=verbs (or mlx)";
}

static void report(struct why *why, const struct process *process, const struct setting *setting,
                   enum severity severity, const char *problem, const char *fix)
{
    struct finding *finding =
        why_add_finding(why, process,
                        &(struct finding){.cause = CAUSE_BAD_SETTING,
                                          .severity = severity,
                                          .confidence = CONFIRMED,
                                          .summary = intern_printf("%s %s.", setting_describe(setting), problem),
                                          .fix = fix});
    finding_add_evidence(finding, "The library is %s", mpi_library(process));
}

static void check_fabric(struct why *why, const struct process *process, const struct setting *setting,
                         const char *fabric)
{
    const bool current = intel_mpi_of(process) == INTEL_MPI_CURRENT;
    const char *const *known = current ? current_fabrics : old_fabrics;
    if (g_strv_contains(known, fabric))
        return;
    const enum severity severity = why->run->outcome == OUTCOME_FAILED ? SEVERITY_ERROR : SEVERITY_WARNING;
    const char *nearest = did_you_mean(fabric, known);
    if (g_strv_contains(old_fabrics, fabric))
        report(why, process, setting, severity,
               intern_printf("is ignored: Intel MPI has had no `%s` fabric since its 2019 release", fabric),
               intern_printf("Set I_MPI_FABRICS=shm:ofi and %s.", replacement(fabric)));
    else
        report(why, process, setting, severity, intern_printf("names no fabric of Intel MPI's: `%s`", fabric),
               nearest   ? intern_printf("Did you mean `%s`?", nearest)
               : current ? "Use shm, ofi or shm:ofi."
                         : "Use shm, dapl, ofa, tcp, tmi, ofi, or a pair such as shm:dapl.");
}

static bool was_removed(const char *name)
{
    return g_str_has_prefix(name, "I_MPI_DAPL_") || g_str_has_prefix(name, "I_MPI_OFA_") ||
           list_has("I_MPI_FALLBACK,I_MPI_FALLBACK_DEVICE,I_MPI_FABRICS_LIST,I_MPI_DEVICE,I_MPI_DAT_LIBRARY", name);
}

static void find_bad_intel_setting(struct why *why, const struct process *process)
{
    if (intel_mpi_of(process) == NOT_INTEL_MPI)
        return;
    const char *within = intel_mpi_fabric(process, SCOPE_WITHIN_HOST);
    const char *between = intel_mpi_fabric(process, SCOPE_BETWEEN_HOSTS);
    if (within) {
        check_fabric(why, process, user_setting(process, "I_MPI_FABRICS"), within);
        check_fabric(why, process, user_setting(process, "I_MPI_FABRICS"), between);
    }
    if (intel_mpi_of(process) != INTEL_MPI_CURRENT)
        return;
    FOR_EACH_OF(setting, setting, process)
        if (was_removed(setting->name) && user_setting(process, setting->name))
            report(why, process, setting, strstr(setting->name, "_PROVIDER") ? SEVERITY_WARNING : SEVERITY_NOTE,
                   "is ignored: since its 2019 release, Intel MPI reaches every network through libfabric",
                   intern_printf("Unset %s; choose the network with FI_PROVIDER.", setting->name));
}
PROCESS_RULE(find_bad_intel_setting);

/* Settings that an older release of this MPI read, and that this one silently ignores. */
#include "why/layers/mpi.h"

/* The first row that matches counts. A setting that only tuned something gets a note. */
static const struct retired {
    const char *product;
    int major, minor; /* the first release that ignores it */
    const char *prefix;
    enum severity severity;
    const char *fix;
} retired_settings[] = {
    {"MPICH", 4, 1, "MPIR_CVAR_OFI_USE_PROVIDER", SEVERITY_WARNING, "Set FI_PROVIDER instead."},
    {"MVAPICH", 4, 0, "MPIR_CVAR_OFI_USE_PROVIDER", SEVERITY_WARNING, "Set FI_PROVIDER instead."},
    {"MVAPICH", 3, 0, "MV2_", SEVERITY_NOTE, "MVAPICH's variables now start with MVP_."},
    {"Open MPI", 5, 0, "OMPI_MCA_btl_openib_if_", SEVERITY_WARNING, "Choose the devices with UCX_NET_DEVICES."},
    {"Open MPI", 5, 0, "OMPI_MCA_btl_openib_", SEVERITY_NOTE, "The openib btl is gone: UCX drives verbs devices."},
    {"Open MPI", 5, 0, "OMPI_MCA_btl_vader_single_copy_mechanism", SEVERITY_NOTE, "Set OMPI_MCA_smsc instead."},
};

static bool applies_to(const struct retired *retired, const char *library)
{
    return mpi_is_at_least(library, retired->product, retired->major, retired->minor);
}

static const struct retired *retirement_of(const struct setting *setting, const char *library)
{
    for (size_t i = 0; i < G_N_ELEMENTS(retired_settings); i++)
        if (g_str_has_prefix(setting->name, retired_settings[i].prefix) && applies_to(&retired_settings[i], library))
            return &retired_settings[i];
    return NULL;
}

static void find_retired_settings(struct why *why, const struct process *process)
{
    const char *library = mpi_library(process);
    bool has_any = false;
    for (size_t i = 0; library && i < G_N_ELEMENTS(retired_settings); i++)
        has_any |= applies_to(&retired_settings[i], library);
    if (!has_any)
        return;
    FOR_EACH_OF(setting, setting, process) {
        const struct retired *retired = retirement_of(setting, library);
        if (!retired || user_setting(process, setting->name) != setting)
            continue;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){.cause = CAUSE_BAD_SETTING,
                              .severity = retired->severity,
                              .confidence = CONFIRMED,
                              .summary = intern_printf("%s ignores %s.", library, setting_describe(setting)),
                              .fix = retired->fix});
        finding_add_evidence(finding, "%s %d.%d and later do not read it", retired->product, retired->major,
                             retired->minor);
    }
}
PROCESS_RULE(find_retired_settings);

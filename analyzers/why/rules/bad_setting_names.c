/* Settings that no library reads as they were meant: a misspelt name, or stray characters in the value. */
#include "why/symptoms.h"

#include <string.h>

/* The variables that people set to choose a fabric, and the real ones that are a single slip away from those. */
static const char *const known_names[] = {
    "FI_PROVIDER",
    "FI_PROVIDER_PATH",
    "FI_LOG_LEVEL",
    "FI_LOG_PROV",
    "FI_UNIVERSE_SIZE",
    "FI_TCP_IFACE",
    "FI_SOCKETS_IFACE",
    "FI_VERBS_IFACE",
    "FI_VERBS_GID_IDX",
    "FI_VERBS_DEVICE_NAME",
    "FI_MR_CACHE_MONITOR",
    "FI_MR_CACHE_MAX_COUNT",
    "FI_EFA_FORK_SAFE",
    "FI_EFA_USE_DEVICE_RDMA",
    "FI_SHM_DISABLE_CMA",
    "UCX_TLS",
    "UCX_NET_DEVICES",
    "UCX_IB_GID_INDEX",
    "UCX_IB_PKEY",
    "UCX_LOG_LEVEL",
    "UCX_RNDV_THRESH",
    "UCX_MAX_RNDV_RAILS",
    "UCX_MEMTYPE_CACHE",
    "UCX_TCP_PORT_RANGE",
    "OMPI_MCA_pml",
    "OMPI_MCA_mtl",
    "OMPI_MCA_btl",
    "OMPI_MCA_osc",
    "OMPI_MCA_bml",
    "OMPI_MCA_plm",
    "OMPI_MCA_rml",
    "OMPI_MCA_spml",
    "OMPI_MCA_fbtl",
    "OMPI_MCA_btl_tcp_if_include",
    "OMPI_MCA_btl_tcp_if_exclude",
    "OMPI_MCA_oob_tcp_if_include",
    "OMPI_MCA_oob_tcp_if_exclude",
    "OMPI_MCA_btl_openib_if_include",
    "OMPI_MCA_btl_openib_allow_ib",
    "OMPI_MCA_mtl_ofi_provider_include",
    "OMPI_MCA_btl_ofi_provider_include",
    "OMPI_MCA_mtl_ofi_provider_exclude",
    "OMPI_MCA_btl_ofi_provider_exclude",
    "OMPI_MCA_pml_ucx_tls",
    "OMPI_MCA_pml_ucx_devices",
    "OMPI_MCA_btl_vader_single_copy_mechanism",
    "OMPI_MCA_mpi_yield_when_idle",
    "I_MPI_FABRICS",
    "I_MPI_OFI_PROVIDER",
    "I_MPI_OFI_LIBRARY_INTERNAL",
    "I_MPI_DAPL_PROVIDER",
    "I_MPI_HYDRA_IFACE",
    "I_MPI_PMI_LIBRARY",
    "I_MPI_DEBUG",
    "MPIR_CVAR_CH4_NETMOD",
    "MPIR_CVAR_OFI_USE_PROVIDER",
    "MPIR_CVAR_NOLOCAL",
    "MPIR_CVAR_NO_LOCAL",
    "NCCL_SOCKET_IFNAME",
    "NCCL_IB_HCA",
    "NCCL_IB_DISABLE",
    "NCCL_IB_GID_INDEX",
    "NCCL_NET_GDR_LEVEL",
    "NCCL_DEBUG",
    "RDMAV_FORK_SAFE",
    "DAT_OVERRIDE",
    NULL,
};

/* Many real variables are two slips apart, so only one counts; and a slip in the prefix may make another library's. */
static const char *intended_name(const char *name)
{
    const char *guess = did_you_mean_within(name, known_names, 1);
    const bool is_other_library = guess && g_ascii_toupper(name[0]) != guess[0];
    return is_other_library || g_str_has_prefix(name, "UCC_") ? NULL : guess;
}

static void report_name(struct why *why, const struct process *process, const struct setting *setting,
                        const char *intended)
{
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_BAD_SETTING,
            .severity = SEVERITY_WARNING,
            .confidence = SUSPECTED,
            .summary = intern_printf("%s is not a known variable, so it has no effect. Did you mean %s?", setting->name,
                                     intended),
            .fix = intern_printf("Set %s=%s instead.", intended, shell_word(setting->value)),
        });
    finding_add_evidence(finding, "%s", setting_describe(setting));
}

static void report_carriage_return(struct why *why, const struct process *process, const struct setting *setting)
{
    const bool is_in_file = setting_is_from_file(setting);
    const bool is_number = setting->value[strspn(setting->value, "0123456789")] == '\0';
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_BAD_SETTING,
            .severity = is_number ? SEVERITY_NOTE : severity_by_outcome(why),
            .confidence = CONFIRMED,
            .summary = intern_printf(
                "%s has Windows line ends, and the library takes the carriage return for part of the value.",
                is_in_file ? setting->origin : intern_printf("The script that sets %s", setting->name)),
            .fix = intern_printf("Run `dos2unix %s`.", is_in_file ? shell_word(setting->origin) : "SCRIPT"),
        });
    finding_add_evidence(finding, "%s, followed by a carriage return", setting_describe(setting));
}

/* Parameter files are no shell scripts: whatever follows the "=" is the value. */
static const char *stray_text(const struct setting *setting)
{
    if (!setting_is_from_file(setting) || !g_strv_contains(known_names, setting->name))
        return NULL;
    if (strstr(setting->value, " #") || strstr(setting->value, "\t#"))
        return "comment";
    if (strstr(setting->value, "\u00a0"))
        return "no-break space";
    return setting->value[0] == '"' || setting->value[0] == '\'' ? "quotes" : NULL;
}

static void report_stray_text(struct why *why, const struct process *process, const struct setting *setting)
{
    struct finding *finding =
        why_add_finding(why, process,
                        &(struct finding){
                            .cause = CAUSE_BAD_SETTING,
                            .severity = severity_by_outcome(why),
                            .confidence = CONFIRMED,
                            .summary = intern_printf("In %s, the library takes the %s for part of the value.",
                                                     setting_describe(setting), stray_text(setting)),
                            .fix = intern_printf("Remove the %s from line %d of %s.", stray_text(setting),
                                                 (int)setting->line, setting->origin),
                        });
    finding_add_evidence(finding, "the value is read as: %s", setting->value);
}

static void unread_settings(struct why *why)
{
    g_autoptr(GHashTable) intended = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER(const struct process, process, why->run->processes)
        FOR_EACH_OF(setting, setting, process) {
            if (setting->by_launcher || same_text(setting->origin, "runtime"))
                continue;
            void *name;
            if (!g_hash_table_lookup_extended(intended, setting->name, NULL, &name)) {
                name = (void *)intended_name(setting->name);
                g_hash_table_insert(intended, (void *)setting->name, name);
            }
            if (name && setting_value(process, name) != setting->value)
                report_name(why, process, setting, name);
            else if (setting->carriage_return && user_setting(process, setting->name) == setting)
                report_carriage_return(why, process, setting);
            else if (stray_text(setting) && user_setting(process, setting->name) == setting)
                report_stray_text(why, process, setting);
        }
}
RUN_RULE(unread_settings);

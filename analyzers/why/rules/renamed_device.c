#include "why/rules/renamed_device.h"

#include "why/layers/dapl.h"

#include <string.h>

static const struct {
    const char *stem, *drivers;
} kernel_names[] = {
    {"mlx5_", "mlx5_core"}, {"mlx4_", "mlx4_core"}, {"mthca", "ib_mthca"}, {"hfi1_", "hfi1"},
    {"qib", "ib_qib"},      {"efa_", "efa"},        {"rxe", "rxe"},        {"siw", "siw"},
    {"irdma", "ice,i40e"},  {"bnxt_re", "bnxt_en"}, {"cxgb4_", "cxgb4"},   {"qedr", "qede"},
    {"mana_", "mana"},      {"erdma_", "erdma"},    {"hns_", "hns3"},
};

/* Each holds device names between commas or spaces, perhaps with ports. */
static const char *const naming_settings[] = {
    "UCX_NET_DEVICES", "FI_VERBS_DEVICE_NAME",   "PSM3_NIC",      "NCCL_IB_HCA", "OMPI_MCA_btl_openib_if_include",
    "MV2_IBA_HCA",     "I_MPI_OFA_ADAPTER_NAME", "HCOLL_MAIN_IB",
};

static bool is_numbered(const char *name, const char *stem)
{
    const char *number = g_str_has_prefix(name, stem) ? name + strlen(stem) : "";
    return *number && !number[strspn(number, "0123456789")];
}

const struct rdma_device *renamed_device(const struct process *process, const char *wanted)
{
    g_autofree char *name = g_strndup(wanted, strcspn(wanted, ":"));
    if (process_rdma_device(process, name))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kernel_names); i++) {
        if (!is_numbered(name, kernel_names[i].stem))
            continue;
        FOR_EACH_OF(rdma_device, device, process)
            if (list_has(kernel_names[i].drivers, device->driver) && !is_numbered(device->name, kernel_names[i].stem) &&
                active_port(process, device->name))
                return device;
    }
    return NULL;
}

static void report(struct why *why, const struct process *process, const char *wanted, const char *source,
                   const char *place)
{
    const struct rdma_device *device = renamed_device(process, wanted);
    const bool job_failed = why->run->outcome == OUTCOME_FAILED;
    const int name_length = (int)strcspn(wanted, ":");
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_RENAMED_DEVICE,
            .severity = job_failed ? SEVERITY_ERROR : SEVERITY_WARNING,
            .confidence = CONFIRMED,
            .summary = intern_printf("%s names %.*s, but the device is now called %s.", source, name_length, wanted,
                                     device->name),
            .fix = intern_printf("Write %s%s in %s; or, to get the old names back, use NAME_KERNEL in udev's "
                                 "60-rdma-persistent-naming.rules.",
                                 device->name, wanted + name_length, place),
            .lost = device_fabric(device),
        });
    finding_add_evidence(finding, "/sys/class/infiniband has no %.*s", name_length, wanted);
    finding_add_evidence(finding, "%s is active, and has the driver that gives such names, %s", device->name,
                         device->driver);
}

static void check_setting(struct why *why, const struct process *process, const struct setting *setting)
{
    /* A setting counts only if a library that reads it was in use. */
    if (setting->value[0] == '^' || (g_str_has_prefix(setting->name, "UCX_") && !uses_layer(process, FT_LAYER_UCX)) ||
        (g_str_has_prefix(setting->name, "FI_") && !uses_layer(process, FT_LAYER_LIBFABRIC)) ||
        (!g_str_has_prefix(setting->name, "UCX_") && why_used(why, process, FABRIC_VERBS)))
        return;
    g_auto(GStrv) names = g_strsplit_set(setting->value + (setting->value[0] == '='), ", ", 0);
    for (char **name = names; *name; name++)
        if (renamed_device(process, *name)) {
            report(why, process, *name, setting_describe(setting), setting->name);
            return;
        }
}

static void check_dat_conf(struct why *why, const struct process *process)
{
    g_autoptr(GArray) attempts = dapl_attempts(process);
    const struct dapl_attempt *stale = NULL;
    FOR_EACH(const struct dapl_attempt, attempt, attempts) {
        if (attempt->outcome == DAPL_OPENED)
            return;
        if (!stale && attempt->outcome == DAPL_DEVICE_ABSENT && renamed_device(process, attempt->device))
            stale = attempt;
    }
    if (stale)
        report(why, process, stale->device, intern_printf("DAPL provider %s", stale->provider), dapl_registry(process));
}

static void find_renamed_device(struct why *why, const struct process *process)
{
    if (!active_port(process, NULL))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(naming_settings); i++) {
        const struct setting *setting = user_setting(process, naming_settings[i]);
        if (setting)
            check_setting(why, process, setting);
    }
    check_dat_conf(why, process);
}
PROCESS_RULE(find_renamed_device);

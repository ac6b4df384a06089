/* What is known of libfabric's providers beforehand: their fabrics, their hardware, and the settings that pick them. */
#include "why/layers/libfabric.h"

#include <string.h>

/* X(name, fabric) */
/* clang-format off */
#define PROVIDERS(X) \
    X("verbs", VERBS) X("efa", EFA) X("tcp", TCP) X("shm", SHM) X("sockets", TCP) X("udp", UDP) X("cxi", CXI) \
    X("psm2", OMNI_PATH) X("opx", OMNI_PATH) X("psm3", VERBS) X("mlx", OTHER) X("ucx", OTHER) X("net", TCP) \
    X("sm2", SHM) X("psm", OTHER) X("usnic", OTHER) X("gni", OTHER) X("bgq", OTHER) X("lnx", OTHER) X("lpp", OTHER)
/* clang-format on */

#define PROVIDER_NAME(name, fabric) name,
const char *const known_providers[] = {PROVIDERS(PROVIDER_NAME) "ofi_rxm", "ofi_rxd", "ofi_mrail", NULL};

enum fabric provider_fabric(const char *core)
{
#define PROVIDER_FABRIC(name, fabric) FABRIC_##fabric,
    static const enum fabric fabrics[] = {PROVIDERS(PROVIDER_FABRIC)};
    for (size_t i = 0; i < G_N_ELEMENTS(fabrics); i++)
        if (same_text(known_providers[i], core))
            return fabrics[i];
    return FABRIC_OTHER;
}

bool is_utility_provider(const char *name)
{
    static const char *const short_names[] = {"rxm", "rxd", "mrail", NULL};
    return g_str_has_prefix(name, "ofi_") || g_str_has_prefix(name, "off_") || g_strv_contains(short_names, name);
}

const char *core_provider(const char *name)
{
    return intern_printf("%.*s", (int)strcspn(name, ";"), name);
}

char **provider_names(const char *value)
{
    g_autofree char *lower = g_ascii_strdown(value + (value[0] == '^'), -1);
    return g_strsplit_set(lower, ",;", 0);
}

static bool list_excludes(const char *value, bool is_exclusion, const char *core)
{
    g_auto(GStrv) names = provider_names(value);
    const bool listed = g_strv_contains((const char *const *)names, core);
    if (is_exclusion || value[0] == '^')
        return listed;
    /* A list of utility providers alone leaves every core provider free. */
    for (char **name = names; *name; name++)
        if (**name && !is_utility_provider(*name))
            return !listed;
    return false;
}

const struct setting *setting_that_excludes(const struct process *process, const char *core)
{
    static const char *const names[] = {"FI_PROVIDER",
                                        "I_MPI_OFI_PROVIDER",
                                        "MPIR_CVAR_OFI_USE_PROVIDER",
                                        "OMPI_MCA_mtl_ofi_provider_include",
                                        "OMPI_MCA_opal_common_ofi_provider_include",
                                        "OMPI_MCA_mtl_ofi_provider_exclude",
                                        "OMPI_MCA_opal_common_ofi_provider_exclude"};
    const bool uses_mpi = uses_layer(process, FT_LAYER_MPI);
    for (size_t i = 0; i < (uses_mpi ? G_N_ELEMENTS(names) : 1); i++) {
        const struct setting *setting = user_setting(process, names[i]);
        if (setting && list_excludes(setting->value, g_str_has_suffix(names[i], "_exclude"), core))
            return setting;
    }
    return NULL;
}

bool survey_is_unwanted(const struct survey *survey, const char *core)
{
    return setting_that_excludes(survey->process, core) ||
           (survey->asked_for && list_excludes(survey->asked_for, false, core));
}

const char *rdma_provider(const struct process *process, bool active)
{
    const char *provider = NULL;
    FOR_EACH_OF(rdma_device, device, process) {
        if (active && !active_port(process, device->name))
            continue;
        if (device_fabric(device) == FABRIC_EFA)
            return "efa";
        if (device_fabric(device) == FABRIC_VERBS)
            provider = "verbs";
    }
    return provider;
}

const char *missing_hardware(const struct process *process, const char *core)
{
    const enum fabric fabric = same_text(core, "mlx") ? FABRIC_VERBS : provider_fabric(core);
    if ((fabric != FABRIC_VERBS && fabric != FABRIC_EFA && fabric != FABRIC_OMNI_PATH) || same_text(core, "psm3"))
        return NULL;
    /* An adapter without a driver is there all the same. */
    if (process_fact(process, "adapter", NULL))
        return NULL;
    FOR_EACH_OF(rdma_device, device, process)
        if (fabric == FABRIC_VERBS || device_fabric(device) == fabric)
            return NULL;
    return intern_printf("no %s device on this host", fabric == FABRIC_VERBS ? "RDMA" : fabric_title(fabric));
}

const char *libfabric_title(const struct process *process)
{
    const struct library *library = process_library(process, "libfabric");
    return library ? intern_printf("the libfabric at %s", library->path) : "this libfabric";
}

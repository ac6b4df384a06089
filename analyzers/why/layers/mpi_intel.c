#include "why/layers/mpi_intel.h"

#include <string.h>

enum { FIRST_RELEASE_WITHOUT_DAPL = 2019 };

enum intel_mpi intel_mpi_of(const struct process *process)
{
    const char *name = mpi_library(process);
    if (!name || !g_str_has_prefix(name, "Intel"))
        return NOT_INTEL_MPI;
    const uint64_t release = g_ascii_strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    return release && release < FIRST_RELEASE_WITHOUT_DAPL ? INTEL_MPI_WITH_DAPL : INTEL_MPI_CURRENT;
}

const char *intel_mpi_fabric(const struct process *process, enum scope scope)
{
    const struct setting *setting = user_setting(process, "I_MPI_FABRICS");
    if (!setting || !setting->value[0])
        return NULL;
    g_autofree char *value = g_ascii_strdown(setting->value, -1);
    g_auto(GStrv) pair = g_strsplit(value, ":", 2);
    return intern(pair[1] && scope != SCOPE_WITHIN_HOST ? pair[1] : pair[0]);
}

bool intel_mpi_may_fall_back(const struct process *process)
{
    const struct setting *setting = user_setting(process, "I_MPI_FALLBACK");
    if (!setting)
        return !intel_mpi_fabric(process, SCOPE_BETWEEN_HOSTS);
    g_autofree char *value = g_ascii_strdown(setting->value, -1);
    return list_has("enable,yes,on,1", value);
}

const struct setting *intel_mpi_provider_setting(const struct process *process, const char *provider)
{
    static const char *const names[] = {"I_MPI_DAPL_PROVIDER", "I_MPI_DAPL_PROVIDER_LIST", "I_MPI_DAPL_UD_PROVIDER"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct setting *setting = user_setting(process, names[i]);
        if (setting && list_has(setting->value, provider))
            return setting;
    }
    return NULL;
}

static bool asks_for(const struct process *process, const char *fabric)
{
    return same_text(intel_mpi_fabric(process, SCOPE_BETWEEN_HOSTS), fabric) ||
           same_text(intel_mpi_fabric(process, SCOPE_WITHIN_HOST), fabric);
}

const char *dapl_why_tried(const struct process *process)
{
    const struct setting *fabrics = user_setting(process, "I_MPI_FABRICS");
    const struct setting *list = user_setting(process, "I_MPI_FABRICS_LIST");
    if (asks_for(process, "dapl"))
        return intern_printf("%s asks for DAPL", setting_describe(fabrics));
    if (intel_mpi_of(process) != INTEL_MPI_WITH_DAPL)
        return process_fact(process, "mpi", "library") ? "the MPI library opened DAPL"
                                                       : "the program opened DAPL itself";
    if (fabrics)
        return intern_printf("Intel MPI fell back to DAPL from %s", setting_describe(fabrics));
    if (list)
        return intern_printf("%s lists DAPL", setting_describe(list));
    return "I_MPI_FABRICS is unset, and Intel MPI tries DAPL first wherever OFED's libdat2 is installed";
}

static const char *intel_name(enum fabric fabric)
{
    switch (fabric) {
    case FABRIC_DAPL:
        return "dapl";
    case FABRIC_VERBS:
        return "ofa";
    case FABRIC_TCP:
        return "tcp";
    case FABRIC_SHM:
        return "shm";
    default:
        return "";
    }
}

static const struct call *last_failed_open(const struct process *process)
{
    const struct call *last = NULL;
    FOR_EACH_CALL(call, process, "dat_ia_openv") {
        if (!call->failed)
            return NULL;
        last = call;
    }
    return last;
}

void intel_mpi_decide(const struct process *process, enum scope scope, enum fabric fabric, struct route *route)
{
    const enum intel_mpi mpi = intel_mpi_of(process);
    if (mpi == NOT_INTEL_MPI || (mpi == INTEL_MPI_CURRENT && fabric != FABRIC_SHM))
        return;
    const struct call *failure = fabric == FABRIC_SHM ? NULL : last_failed_open(process);
    if (same_text(intel_mpi_fabric(process, scope), intel_name(fabric)) ||
        (fabric != FABRIC_SHM && asks_for(process, intel_name(fabric))))
        route_decide(route, DECIDED_SETTING, setting_describe(user_setting(process, "I_MPI_FABRICS")));
    else if (failure)
        route_decide(route, DECIDED_FALLBACK,
                     intern_printf("no DAPL provider opened (dat_ia_openv failed with %s), and Intel MPI fell back",
                                   failure->error));
    else if (fabric == FABRIC_DAPL)
        route_decide(route, DECIDED_PRIORITY, dapl_why_tried(process));
}

/* MPI's answers to `why`. Open MPI has files of its own; the others descend from MPICH. */
#include "why/layers/mpi.h"

#include "why/layers/mpi_intel.h"

#include <string.h>

static const struct netmod {
    const char *name;
    enum ft_layer layer;
} netmods[] = {{"ucx", FT_LAYER_UCX}, {"ofi", FT_LAYER_LIBFABRIC}};

const char *mpi_library(const struct process *process)
{
    return process_detail(process, "mpi", "library", "value");
}

bool mpi_is_at_least(const char *library, const char *product, int major, int minor)
{
    if (!library || !g_str_has_prefix(library, product) || library[strlen(product)] != ' ')
        return false;
    char *rest;
    const int64_t own_major = g_ascii_strtoll(library + strlen(product), &rest, 10);
    const int64_t own_minor = *rest == '.' ? g_ascii_strtoll(rest + 1, NULL, 10) : 0;
    return own_major > major || (own_major == major && own_minor >= minor);
}

const struct setting *mpich_setting(const struct process *process, const char *name)
{
    static const char *const prefixes[] = {"MPIR_CVAR_", "MPIR_PARAM_", "MPICH_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        g_autofree char *variable = g_strconcat(prefixes[i], name, NULL);
        const struct setting *setting = user_setting(process, variable);
        if (setting && *setting->value)
            return setting;
    }
    return NULL;
}

/* MPICH has no variable that says: the netmod is the first of the two libraries that MPI_Init calls. */
const char *mpich_netmod(const struct process *process)
{
    const struct call *init = process_call_with_role(process, FT_ROLE_INIT);
    FOR_EACH_POINTER(const struct call, call, process->calls)
        for (size_t i = 0; init && i < G_N_ELEMENTS(netmods); i++)
            if (call->parent == init && call->op->layer == netmods[i].layer)
                return netmods[i].name;
    return NULL;
}

static void add_candidates(struct why *why, const struct process *process)
{
    if (is_open_mpi(process)) {
        open_mpi_add_candidates(why, process);
        return;
    }
    const char *device = process_detail(process, "mpi", "library", "device");
    const char *chosen = device ? mpich_netmod(process) : NULL;
    const struct setting *setting = chosen ? mpich_setting(process, "CH4_NETMOD") : NULL;
    for (size_t i = 0; chosen && i < G_N_ELEMENTS(netmods); i++) {
        struct candidate candidate = {FT_LAYER_MPI, intern_printf("netmod/%s", netmods[i].name)};
        if (same_text(chosen, netmods[i].name)) {
            candidate.verdict = VERDICT_CHOSEN;
            candidate.reason = setting ? setting_describe(setting) : "it is this build's default";
        } else if (!strstr(device, netmods[i].name)) {
            candidate.verdict = VERDICT_ABSENT;
            candidate.reason = intern_printf("this MPI was built with the device %s", device);
        } else {
            candidate.verdict = setting ? VERDICT_EXCLUDED : VERDICT_OUTRANKED;
            candidate.reason = setting ? setting_describe(setting) : intern_printf("this build defaults to %s", chosen);
        }
        why_add_candidate(why, process, &candidate);
    }
}

const struct why_layer why_layer_MPI = {.add_candidates = add_candidates};

/* "MPICH" of "MPICH 4.0.2". */
static const char *product_of(const struct process *process)
{
    const char *name = mpi_library(process);
    const char *version = name ? strrchr(name, ' ') : NULL;
    if (!version || !g_ascii_isdigit(version[1]))
        return "MPI";
    return intern_printf("%.*s", (int)(version - name), name);
}

static const struct setting *no_local_setting(const struct process *process)
{
    const struct setting *setting = mpich_setting(process, "NOLOCAL");
    setting = setting ? setting : mpich_setting(process, "NO_LOCAL");
    const bool is_on = setting && (strchr("1yYtT", setting->value[0]) || g_ascii_strcasecmp(setting->value, "on") == 0);
    return is_on ? setting : NULL;
}

static void describe_mpich(const struct process *process, enum scope scope, const struct route *lower,
                           struct route *route)
{
    if (!lower) {
        if (scope == SCOPE_WITHIN_HOST)
            route_decide(route, DECIDED_PRIORITY,
                         intern_printf("%s prefers its own shared memory within a host", route->label));
        return;
    }
    const char *netmod = process_detail(process, "mpi", "library", "device") ? mpich_netmod(process) : NULL;
    const struct setting *setting = scope == SCOPE_WITHIN_HOST ? no_local_setting(process) : NULL;
    if (netmod)
        route->label = intern_printf("%s %s", route->label, netmod);
    if (netmod && !setting)
        setting = mpich_setting(process, "CH4_NETMOD");
    if (setting)
        route_decide(route, DECIDED_SETTING, setting_describe(setting));
}

void mpi_describe(const struct process *process, enum scope scope, enum ft_layer lower_layer, const struct route *lower,
                  struct route *route)
{
    route->label = product_of(process);
    route->fabric = scope == SCOPE_WITHIN_HOST ? FABRIC_SHM : FABRIC_OTHER;
    if (is_open_mpi(process))
        open_mpi_describe(process, scope, lower_layer, lower, route);
    else
        describe_mpich(process, scope, lower, route);
    intel_mpi_decide(process, scope, lower ? lower->fabric : route->fabric, route);
}

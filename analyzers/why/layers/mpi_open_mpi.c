/* Open MPI's candidates, and its part in a path. */
#include "why/layers/mpi.h"
#include "why/layers/ucx.h"
#include "why/layers/verbs.h"

/* The components that users ask about, whether or not they were tried. */
static const struct notable {
    const char *framework, *name;
    enum fabric fabric;
    enum ft_layer layer; /* the one that sees its traffic */
} notables[] = {
    {"pml", "ucx", FABRIC_OTHER, FT_LAYER_UCX},      {"pml", "cm", FABRIC_OTHER, FT_LAYER_MPI},
    {"pml", "ob1", FABRIC_OTHER, FT_LAYER_MPI},      {"mtl", "ofi", FABRIC_OTHER, FT_LAYER_LIBFABRIC},
    {"mtl", "psm2", FABRIC_OMNI_PATH, FT_LAYER_MPI}, {"btl", "vader", FABRIC_SHM, FT_LAYER_MPI},
    {"btl", "sm", FABRIC_SHM, FT_LAYER_MPI},         {"btl", "tcp", FABRIC_TCP, FT_LAYER_SOCKETS},
    {"btl", "openib", FABRIC_VERBS, FT_LAYER_VERBS}, {"btl", "ofi", FABRIC_OTHER, FT_LAYER_LIBFABRIC},
    {"btl", "uct", FABRIC_OTHER, FT_LAYER_UCX},
};

static const struct notable *notable(const char *framework, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(notables); i++)
        if (same_text(notables[i].framework, framework) && same_text(notables[i].name, name))
            return &notables[i];
    return NULL;
}

static bool is_version_4_or_older(const struct process *process)
{
    const char *name = mpi_library(process);
    return name && !mpi_is_at_least(name, "Open MPI", 5, 0);
}

static const char *shared_memory_btl(const struct process *process)
{
    return is_version_4_or_older(process) ? "vader" : "sm";
}

static bool btl_works(const struct selection *selection, const char *name)
{
    const struct component *component = selection_find(selection, "btl", name);
    return component && component->works;
}

static bool has_shared_memory(const struct process *process, const struct selection *selection)
{
    return btl_works(selection, shared_memory_btl(process)) || btl_works(selection, "smcuda") ||
           (!selection->count && !component_excluded_by(process, "btl", shared_memory_btl(process)));
}

static bool btl_carried(const struct process *process, const struct selection *selection, const char *name)
{
    const struct notable *known = notable("btl", name);
    if (known && known->fabric == FABRIC_SHM)
        return true;
    if (known && known->fabric != FABRIC_TCP)
        return process_sent_on(process, known->layer, NULL);
    const bool needs_network = process->host->processes->len < (guint)MAX(process->status.size, 0) ||
                               (process->status.size > 1 && !has_shared_memory(process, selection));
    return known && needs_network && !process_sent_on(process, FT_LAYER_VERBS, NULL) &&
           !process_sent_on(process, FT_LAYER_LIBFABRIC, NULL);
}

static void judge(const struct process *process, const struct selection *selection, const struct component *component,
                  struct candidate *candidate)
{
    const bool is_pml = same_text(component->framework, "pml");
    const bool is_btl = same_text(component->framework, "btl");
    candidate->verdict = VERDICT_OUTRANKED;
    if (component->failed) {
        candidate->verdict = VERDICT_REJECTED;
        candidate->reason = component_failure(process, component);
    } else if (!component->works || !selection->pml) {
        candidate->verdict = VERDICT_UNKNOWN;
        candidate->reason = "the process ended before Open MPI had chosen";
    } else if (is_pml) {
        const struct component *chosen = selection_find(selection, "pml", selection->pml);
        candidate->verdict = chosen == component ? VERDICT_CHOSEN : VERDICT_OUTRANKED;
        candidate->reason = chosen == component || !chosen
                                ? intern_printf("its priority is %d", component->priority)
                                : intern_printf("its priority is %d, and that of %s is %d", component->priority,
                                                chosen->name, chosen->priority);
    } else if (!same_text(selection->pml, is_btl ? "ob1" : "cm")) {
        candidate->reason = intern_printf("the pml %s does not use it", selection->pml);
    } else if (!is_btl || btl_carried(process, selection, component->name)) {
        candidate->verdict = VERDICT_CHOSEN;
        candidate->reason = intern_printf("the pml %s sends through it", selection->pml);
    } else {
        candidate->reason = "another btl ranks higher for every peer";
    }
}

static void add_candidate(struct why *why, const struct process *process, const char *framework, const char *name,
                          struct candidate candidate)
{
    const struct notable *known = notable(framework, name);
    candidate.layer = FT_LAYER_MPI;
    candidate.name = intern_printf("%s/%s", framework, name);
    candidate.fabric = known ? known->fabric : FABRIC_OTHER;
    why_add_candidate(why, process, &candidate);
}

static bool exists_in_this_version(const struct process *process, const struct notable *known)
{
    if (known->fabric == FABRIC_SHM)
        return same_text(known->name, shared_memory_btl(process));
    return !same_text(known->name, "openib") || is_version_4_or_older(process);
}

void open_mpi_add_candidates(struct why *why, const struct process *process)
{
    struct selection selection;
    open_mpi_selection(process, &selection);
    for (size_t i = 0; i < selection.count; i++) {
        const struct component *component = &selection.components[i];
        struct candidate candidate = {0};
        judge(process, &selection, component, &candidate);
        if (!same_text(component->name, "self"))
            add_candidate(why, process, component->framework, component->name, candidate);
    }
    for (const struct notable *known = notables; known < notables + G_N_ELEMENTS(notables); known++) {
        if (selection_find(&selection, known->framework, known->name) || !exists_in_this_version(process, known))
            continue;
        const struct setting *setting = component_excluded_by(process, known->framework, known->name);
        if (setting)
            add_candidate(why, process, known->framework, known->name,
                          (struct candidate){.verdict = VERDICT_EXCLUDED, .reason = setting_describe(setting)});
        else if (same_text(known->name, "cm") && selection.count)
            add_candidate(
                why, process, known->framework, known->name,
                (struct candidate){.verdict = VERDICT_REJECTED, .reason = component_failure(process, &cm_without_mtl)});
        else if (same_text(known->framework, "pml") && selection.pml && selection.count)
            add_candidate(why, process, known->framework, known->name,
                          (struct candidate){.verdict = VERDICT_ABSENT, .reason = "it is not built, or did not load"});
    }
}

static const struct setting *inclusion(const struct process *process, const char *framework)
{
    const struct setting *setting = framework_setting(process, framework);
    return setting && !setting_is_exclusion(setting) ? setting : NULL;
}

/* What went wrong with the routes to the host's RDMA hardware, or NULL. */
static const char *fallback_reason(const struct process *process, const struct selection *selection)
{
    const struct component *ucx = selection_find(selection, "pml", "ucx");
    const char *cause = ucx ? ucx_fallback_cause(process) : NULL;
    cause = cause ? cause : rdma_lost_reason(process);
    for (size_t i = 0; i < selection->count; i++) {
        const struct component *component = &selection->components[i];
        const struct notable *known = notable(component->framework, component->name);
        if (!component->failed || !known || known->layer == FT_LAYER_MPI || known->layer == FT_LAYER_SOCKETS)
            continue;
        if (cause || active_port(process, NULL))
            return intern_printf("Open MPI's %s %s dropped out: %s", component->framework, component->name,
                                 cause ? cause : component_failure(process, component));
    }
    return NULL;
}

static void decide_btl(const struct process *process, const struct selection *selection, enum scope scope,
                       enum fabric fabric, struct route *route)
{
    const bool wants_network = scope == SCOPE_BETWEEN_HOSTS || fabric != FABRIC_SHM;
    const struct setting *setting = inclusion(process, "btl");
    if (!setting && scope == SCOPE_WITHIN_HOST && wants_network)
        setting = component_excluded_by(process, "btl", shared_memory_btl(process));
    const char *fallback = fabric == FABRIC_TCP ? fallback_reason(process, selection) : NULL;
    if (!setting && fabric == FABRIC_TCP && process_rdma_device(process, NULL))
        setting = setting_that_shuts_out_rdma(process, selection);
    const struct component *shared_memory = selection_find(selection, "btl", shared_memory_btl(process));

    if (fallback)
        route_decide(route, DECIDED_FALLBACK, fallback);
    else if (setting)
        route_decide(route, DECIDED_SETTING, setting_describe(setting));
    else if (!wants_network)
        route_decide(route, DECIDED_PRIORITY, "shared memory is the btl that ranks highest within a host");
    else if (scope == SCOPE_WITHIN_HOST && shared_memory && shared_memory->failed)
        route_decide(route, DECIDED_FALLBACK, "Open MPI's shared-memory btl failed to initialise");
    else if (fabric == FABRIC_TCP)
        route_decide(route, DECIDED_ONLY_OPTION, "no other btl reaches these peers");
    else
        route_decide(route, DECIDED_PRIORITY, "it is the btl that ranks highest for these peers");
}

static void describe_ob1(const struct process *process, const struct selection *selection, enum scope scope,
                         enum ft_layer lower_layer, const struct route *lower, struct route *route)
{
    const char *btl = NULL;
    for (size_t i = 0; lower && i < G_N_ELEMENTS(notables); i++)
        if (same_text(notables[i].framework, "btl") && notables[i].layer == lower_layer)
            btl = notables[i].name;
    if (!lower && scope == SCOPE_WITHIN_HOST && has_shared_memory(process, selection)) {
        btl = shared_memory_btl(process);
    } else if (!lower) {
        const bool only_tcp = btl_works(selection, "tcp") && !btl_works(selection, "openib") &&
                              !btl_works(selection, "ofi") && !btl_works(selection, "usnic");
        btl = only_tcp ? "tcp" : NULL;
        route->fabric = only_tcp ? FABRIC_TCP : FABRIC_OTHER;
    }
    route->label = btl ? intern_printf("Open MPI ob1/%s", btl) : "Open MPI ob1";
    if (btl)
        decide_btl(process, selection, scope, lower ? lower->fabric : route->fabric, route);
}

void open_mpi_describe(const struct process *process, enum scope scope, enum ft_layer lower_layer,
                       const struct route *lower, struct route *route)
{
    struct selection selection;
    open_mpi_selection(process, &selection);
    if (!selection.pml)
        return;
    if (same_text(selection.pml, "ob1")) {
        describe_ob1(process, &selection, scope, lower_layer, lower, route);
        return;
    }
    route->label =
        intern_printf("Open MPI %s%s%s", selection.pml, selection.mtl ? "/" : "", selection.mtl ? selection.mtl : "");
    if (!lower && scope == SCOPE_BETWEEN_HOSTS && same_text(selection.mtl, "psm2"))
        route->fabric = FABRIC_OMNI_PATH;
    const struct setting *setting = inclusion(process, "pml");
    if (!setting && selection.mtl)
        setting = inclusion(process, "mtl");
    if (setting)
        route_decide(route, DECIDED_SETTING, setting_describe(setting));
    else
        route_decide(route, DECIDED_PRIORITY, intern_printf("%s is the pml with the highest priority", selection.pml));
}

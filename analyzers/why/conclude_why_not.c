/*
 * "Why not verbs, EFA, DAPL?", answered by the first missing link in the chain:
 * hardware > kernel driver > device node > user library > built in > allowed by settings > opened > ranked highest.
 */
#include "why/conclude.h"
#include "why/layers/verbs.h"

#include <string.h>

enum { MOST_REASONS = 3 };

static const char *without_device(const struct process *process, enum fabric fabric)
{
    FOR_EACH_OF(adapter, adapter, process)
        if (same_text(adapter->kind, "EFA") == (fabric == FABRIC_EFA) && !same_text(adapter->kind, "Slingshot"))
            return intern_printf("The host's %s adapter has no RDMA driver loaded.", adapter->kind);
    if (fabric != FABRIC_EFA)
        return process_rdma_device(process, NULL) ? "The host's only RDMA device is EFA."
                                                  : "No RDMA device on the host.";
    const char *instance = process_detail(process, "machine", "dmi", "product");
    if (instance && process_detail(process, "machine", "dmi", "ec2"))
        return intern_printf("No EFA device is attached to this %s instance.", instance);
    return "No EFA device on the host.";
}

/* What stopped the device that got furthest. NULL if some device is within the process's reach. */
static const char *host_gap(const struct process *process, enum fabric fabric)
{
    const struct rdma_device *furthest = NULL;
    FOR_EACH_OF(rdma_device, device, process) {
        if (verbs_fabric(device) != fabric)
            continue;
        if (device_obstacle(process, device) == OBSTACLE_NONE)
            return NULL;
        if (!furthest || device_obstacle(process, device) > device_obstacle(process, furthest))
            furthest = device;
    }
    if (furthest)
        return intern_printf("%s.", obstacle_text(process, furthest));
    /* Without the host's facts, a missing device proves nothing. */
    return process_fact(process, "kernel", "linux") ? without_device(process, fabric) : NULL;
}

static const char *library_gap(const struct process *process, const char *stem)
{
    FOR_EACH_OF(load_failure, failure, process)
        if (strstr(failure->name, stem) && !process_library(process, stem))
            return intern_printf("A library did not load: %s.", failure->error);
    return NULL;
}

/* Of the findings that lost the fabric, the one whose cause comes first. */
static const char *finding_gap(const struct why *why, const struct process *process, enum fabric fabric)
{
    const struct finding *first = NULL;
    FOR_EACH_POINTER(const struct finding, finding, why_share(why, process)->findings)
        if (finding->lost == fabric && (!first || finding->cause < first->cause ||
                                        (finding->cause == first->cause && finding_compare(finding, first) < 0)))
            first = finding;
    return first ? first->summary : NULL;
}

static const char *other_ranks_gap(const struct why *why, enum fabric fabric)
{
    FOR_EACH_POINTER(const struct finding, finding, why->findings) {
        if (finding->lost == fabric)
            return intern_printf("It was lost to %s, which these ranks talk to.", ranks_phrase(&finding->ranks));
    }
    return NULL;
}

/* The reasons of the candidates that gave `fabric` and have this verdict, or NULL. */
static const char *reasons(const struct why *why, const struct process *process, enum fabric fabric,
                           enum verdict verdict)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int count = 0;
    FOR_EACH_POINTER(const struct candidate, candidate, why_share(why, process)->candidates) {
        if (candidate->fabric != fabric || candidate->verdict != verdict ||

            strstr(text->str, candidate->reason) || count++ >= MOST_REASONS)
            continue;
        g_string_append_printf(text, "%s%s %s: %s%s", text->len ? " " : "", ft_layer_name(candidate->layer),
                               candidate->name, candidate->reason, g_str_has_suffix(candidate->reason, ".") ? "" : ".");
    }
    return text->len ? intern(text->str) : NULL;
}

/* Of several ways to the fabric, the one that got furthest. */
static const char *candidate_gap(const struct why *why, const struct process *process, enum fabric fabric)
{
    static const enum verdict furthest_first[] = {VERDICT_OUTRANKED, VERDICT_REJECTED, VERDICT_EXCLUDED,
                                                  VERDICT_ABSENT};
    if (reasons(why, process, fabric, VERDICT_CHOSEN))
        return "It was opened, but the program's traffic did not go over it.";
    for (size_t i = 0; i < G_N_ELEMENTS(furthest_first); i++) {
        const char *gap = reasons(why, process, fabric, furthest_first[i]);
        if (gap)
            return gap;
    }
    return NULL;
}

static const char *why_not_rdma(const struct why *why, const struct process *process, enum fabric fabric,
                                const char *lost_elsewhere)
{
    const char *gap = finding_gap(why, process, fabric);
    gap = gap ? gap : host_gap(process, fabric);
    if (!gap && fabric == FABRIC_VERBS && why_used(why, process, FABRIC_DAPL))
        gap = "It is in use, underneath DAPL.";
    gap = gap ? gap : library_gap(process, fabric == FABRIC_EFA ? "libefa" : "libibverbs");
    gap = gap ? gap : lost_elsewhere;
    gap = gap ? gap : candidate_gap(why, process, fabric);
    /* Components such as Open MPI's ucx and ofi could have led to any fabric. */
    gap = gap ? gap : reasons(why, process, FABRIC_OTHER, VERDICT_EXCLUDED);
    if (!gap && why->run->hosts->len == 1 && why_used(why, process, FABRIC_SHM))
        gap = "All ranks are on one host, where shared memory is faster.";
    if (!gap && !process_library(process, "libibverbs"))
        gap = "Nothing in the program loaded libibverbs.";
    if (!gap && uses_layer(process, FT_LAYER_VERBS))
        gap = "The devices were looked at, but no traffic went over them.";
    return gap ? gap : "Unknown: nothing in the trace asked for it.";
}

static const char *why_not_dapl(const struct why *why, const struct process *process)
{
    const char *gap = finding_gap(why, process, FABRIC_DAPL);
    gap = gap ? gap : library_gap(process, "libdat");
    if (!gap && why->run->layers[FT_LAYER_DAPL] == LAYER_DISABLED)
        gap = "Unknown: FABTRACE_LAYERS left it out.";
    const bool was_called = uses_layer(process, FT_LAYER_DAPL);
    if (!gap && was_called)
        gap = host_gap(process, FABRIC_VERBS);
    gap = gap ? gap : candidate_gap(why, process, FABRIC_DAPL);
    if (!gap && !was_called)
        gap = why->run->mpi ? "This MPI does not use it." : "The program does not use it.";
    return gap ? gap : "No provider was opened.";
}

/* A rank that sends nothing takes the answer of the others. */
static bool needs_answer(const struct why *why, const struct process *process, enum fabric fabric)
{
    if (why_used(why, process, fabric))
        return false;
    return !why_used(why, NULL, fabric) || why_path_of(why, process, SCOPE_BETWEEN_HOSTS) ||
           finding_gap(why, process, fabric);
}

void why_explain_unused_fabrics(struct why *why)
{
    static const enum fabric fabrics[] = {FABRIC_VERBS, FABRIC_EFA, FABRIC_DAPL};
    for (size_t i = 0; i < G_N_ELEMENTS(fabrics); i++) {
        const char *lost_elsewhere = other_ranks_gap(why, fabrics[i]);
        FOR_EACH_POINTER(const struct process, process, why->run->processes)
            if (needs_answer(why, process, fabrics[i]))
                why_add_why_not(why, process, fabrics[i],
                                fabrics[i] == FABRIC_DAPL ? why_not_dapl(why, process)
                                                          : why_not_rdma(why, process, fabrics[i], lost_elsewhere));
    }
}

#include "why/layers/dapl.h"

#include "why/layers/mpi_intel.h"

static enum verdict verdict_of(const struct process *process, const struct dapl_attempt *attempt)
{
    switch (attempt->outcome) {
    case DAPL_OPENED:
        return process_sent_on(process, FT_LAYER_DAPL, attempt->provider) ? VERDICT_CHOSEN : VERDICT_OUTRANKED;
    case DAPL_NO_REGISTRY:
    case DAPL_NO_SUCH_PROVIDER:
    case DAPL_LIBRARY_MISSING:
    case DAPL_DEVICE_ABSENT:
        return VERDICT_ABSENT;
    default:
        return VERDICT_REJECTED;
    }
}

static void add_untried(struct why *why, const struct process *process)
{
    const char *fabric = intel_mpi_fabric(process, SCOPE_BETWEEN_HOSTS);
    struct candidate candidate = {.layer = FT_LAYER_DAPL, .name = "fabric", .fabric = FABRIC_DAPL};
    if (intel_mpi_of(process) == INTEL_MPI_CURRENT) {
        candidate.verdict = VERDICT_ABSENT;
        candidate.reason = "Intel MPI has had no DAPL since its 2019 release";
    } else if (intel_mpi_of(process) == INTEL_MPI_WITH_DAPL && fabric && !same_text(fabric, "dapl")) {
        candidate.verdict = VERDICT_EXCLUDED;
        candidate.reason = intern_printf("%s leaves it out", setting_describe(user_setting(process, "I_MPI_FABRICS")));
    } else {
        return;
    }
    why_add_candidate(why, process, &candidate);
}

static void add_candidates(struct why *why, const struct process *process)
{
    g_autoptr(GArray) attempts = dapl_attempts(process);
    if (!attempts->len)
        add_untried(why, process);
    FOR_EACH(const struct dapl_attempt, attempt, attempts) {
        const enum verdict verdict = verdict_of(process, attempt);
        const char *reason = verdict == VERDICT_CHOSEN      ? "it opened and carried traffic"
                             : verdict == VERDICT_OUTRANKED ? "it opened, but nothing was sent through it"
                                                            : attempt->reason;
        why_add_candidate(why, process,
                          &(struct candidate){FT_LAYER_DAPL, attempt->provider, FABRIC_DAPL, verdict, reason});
    }
}

static void describe(const struct process *process, const struct channel *channel, struct route *route)
{
    route->fabric = FABRIC_DAPL;
    route->label = intern_printf("DAPL %s", channel->name);
    if (process_rdma_device(process, channel->device)) {
        route->device = channel->device;
        route->link = device_link(process, channel->device);
    }

    const struct setting *setting = intel_mpi_provider_setting(process, channel->name);
    g_autoptr(GArray) attempts = dapl_attempts(process);
    if (setting)
        route_decide(route, DECIDED_SETTING, setting_describe(setting));
    else if (attempts->len > 1 || intel_mpi_of(process) == INTEL_MPI_WITH_DAPL)
        route_decide(route, DECIDED_PRIORITY,
                     intern_printf("the first entry of %s that opened", dapl_registry(process)));
    else
        route_decide(route, DECIDED_ONLY_OPTION, "the only DAPL provider that the program opened");
}

static bool opened_any(const struct process *process)
{
    FOR_EACH_CALL(call, process, "dat_ia_openv")
        if (call_succeeded(call))
            return true;
    return false;
}

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    (void)why;
    (void)example;
    if (same_text(failure->op->name, "dat_ia_openv"))
        return opened_any(process);
    /* Asking for a list of no entries is how a program learns their number. */
    return same_text(failure->op->name, "dat_registry_list_providers") ||
           same_text(failure->error, "DAT_DTO_ERR_FLUSHED");
}

const struct why_layer why_layer_DAPL = {add_candidates, describe, is_probing};

/* bad-autoselect: left to itself, a library picked a device that cannot do the job, and the job died of it. */
#include "why/layers/verbs.h"

#include <errno.h>
#include <string.h>

static bool user_chose(const struct process *process)
{
    static const char *const selectors[] = {
        "FI_PROVIDER", "I_MPI_OFI_PROVIDER", "MPIR_CVAR_OFI_USE_PROVIDER", "OMPI_MCA_mtl_ofi_provider_include",
        "UCX_TLS",     "UCX_NET_DEVICES"};
    for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++) {
        const struct setting *setting = user_setting(process, selectors[i]);
        if (setting && *setting->value && *setting->value != '^' && !same_text(setting->value, "all"))
            return true;
    }
    return false;
}

static void report(struct why *why, const struct process *process, const struct call *call, enum confidence confidence,
                   const char *summary, const char *fix)
{
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_BAD_AUTOSELECT,
                          .severity = SEVERITY_ERROR,
                          .confidence = confidence,
                          .lost = call->op->layer == FT_LAYER_VERBS ? call_fabric(process, call) : FABRIC_OTHER,
                          .summary = summary,
                          .fix = fix});
    finding_add_evidence(finding, "%s", call_describe(call));
    finding_add_evidence(finding, "no variable selects a provider, transport or device");
}

static bool ever_created_its_kind(const struct process *process, const struct call *failed)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (!call->failed && call->op->layer == FT_LAYER_VERBS && strstr(call->op->name, "create_qp") &&
            same_text(call_detail(call, "device"), call_detail(failed, "device")) &&
            same_text(call_detail(call, "type"), call_detail(failed, "type")))
            return true;
    return false;
}

/* Libraries probe while they list what they have. It is the later attempt, in earnest, that kills the job. */
static const struct call *failed_caller(const struct call *call)
{
    for (const struct call *outer = call->parent; outer; outer = outer->parent)
        if (!call_succeeded(outer))
            return outer;
    return NULL;
}

static bool check_queue_pairs(struct why *why, const struct process *process)
{
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS) {
        const struct rdma_device *device = call_device(process, call);
        const char *type = call_detail(call, "type");
        if (!device || !type || !strstr(call->op->name, "create_qp") ||
            (call->code != EOPNOTSUPP && call->code != EINVAL) || !failed_caller(call) ||
            ever_created_its_kind(process, call))
            continue;
        const bool is_certain = call->code == EOPNOTSUPP || strstr(device->driver, "mana");
        const char *fix = uses_layer(process, FT_LAYER_UCX)
                              ? "UCX_TLS=self,sm,tcp, or name a device that can in UCX_NET_DEVICES."
                              : "FI_PROVIDER=tcp, or name a device that can in FI_VERBS_IFACE.";
        report(why, process, call, is_certain ? CONFIRMED : SUSPECTED,
               intern_printf("%s (driver %s) was picked automatically, but it cannot create %s queue pairs.",
                             device->name, *device->driver ? device->driver : "unknown", type),
               fix);
        return true;
    }
    return false;
}

/* These offer themselves on hardware that they then cannot open. */
static void check_providers(struct why *why, const struct process *process)
{
    static const char *const eager[] = {"psm3", "psm2", "opx", "usnic", NULL};
    static const char *const opens[] = {"fi_domain", "fi_endpoint", "fi_scalable_ep", "fi_enable", NULL};
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_LIBFABRIC) {
        const char *provider = call_detail(call, "provider");
        if (!provider || !g_strv_contains(eager, provider) || !g_strv_contains(opens, call->op->name))
            continue;
        report(why, process, call, CONFIRMED,
               intern_printf("libfabric ranked %s first, but it cannot open on this host's hardware.", provider),
               intern_printf("FI_PROVIDER=^%s", provider));
        return;
    }
}

static void find_bad_autoselect(struct why *why, const struct process *process)
{
    if (loss_severity(why, process) != SEVERITY_ERROR || user_chose(process))
        return;
    if (!check_queue_pairs(why, process))
        check_providers(why, process);
}
PROCESS_RULE(find_bad_autoselect);

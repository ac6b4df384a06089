#include "why/layers/libfabric.h"

#include "why/layer.h"
#include "why/layers/nccl.h"

#include <errno.h>
#include <string.h>

static void add(struct why *why, const struct survey *survey, const char *name, const char *core, enum verdict verdict,
                const char *reason)
{
    why_add_candidate(why, survey->process,
                      &(struct candidate){.layer = FT_LAYER_LIBFABRIC,
                                          .name = name,
                                          .fabric = provider_fabric(core),
                                          .verdict = verdict,
                                          .reason = reason});
}

static const char *chooser(const struct process *process)
{
    return uses_layer(process, FT_LAYER_MPI) ? "MPI" : "the program";
}

static const char *left_out_by(const struct setting *setting)
{
    return intern_printf("%s leaves it out", setting_describe(setting));
}

static void add_offer(struct why *why, const struct survey *survey, const struct offer *offer)
{
    const struct offer *used = survey_used(survey);
    const struct setting *setting = setting_that_excludes(survey->process, offer->core);
    const bool is_mpi = uses_layer(survey->process, FT_LAYER_MPI);
    enum verdict verdict = VERDICT_OUTRANKED;
    const char *reason = intern_printf("on offer, but %s did not take it", chooser(survey->process));
    if (offer->used) {
        verdict = VERDICT_CHOSEN;
        reason = "it carried the traffic";
    } else if (offer->failure) {
        verdict = VERDICT_REJECTED;
        reason = survey_reason(survey, offer->core);
    } else if (offer->opened) {
        verdict = used || is_mpi ? VERDICT_OUTRANKED : VERDICT_CHOSEN;
        reason = "opened, but nothing was sent on it";
    } else if (setting) {
        verdict = VERDICT_EXCLUDED;
        reason = left_out_by(setting);
    } else if (used) {
        reason = used < offer ? intern_printf("libfabric ranks it below %s", used->name)
                              : intern_printf("on offer, but %s took %s", chooser(survey->process), used->name);
    }
    add(why, survey, offer->name, offer->core, verdict, reason);
}

/* A provider that offered nothing. The first missing link counts: hardware, the build, the settings, its own checks. */
static void add_dropout(struct why *why, const struct survey *survey, const char *core)
{
    const struct process *process = survey->process;
    const struct provider *provider = survey_provider(survey, core);
    const struct setting *setting = setting_that_excludes(process, core);
    if (!setting && provider && provider->filtered)
        setting = process_setting(process, "FI_PROVIDER");
    const char *missing = missing_hardware(process, core);
    const bool was_asked = provider && provider->refusal && !provider->filtered;

    if (missing)
        add(why, survey, core, core, VERDICT_ABSENT,
            was_asked && *provider->refusal ? intern_printf("%s (%s)", missing, provider->refusal) : missing);
    else if (survey_lacks(survey, core))
        add(why, survey, core, core, VERDICT_ABSENT, survey_reason(survey, core));
    else if (setting)
        add(why, survey, core, core, VERDICT_EXCLUDED, left_out_by(setting));
    else if (survey_is_unwanted(survey, core))
        add(why, survey, core, core, VERDICT_EXCLUDED,
            intern_printf("%s asked for %s", chooser(process), survey->asked_for));
    else if (!survey->providers->len)
        add(why, survey, core, core, VERDICT_UNKNOWN, "not offered, and this libfabric's log cannot be heard");
    else
        add(why, survey, core, core, VERDICT_REJECTED, survey_reason(survey, core));
}

static void add_candidates(struct why *why, const struct process *process)
{
    AUTO(survey) survey = survey_new(process);
    if (!survey)
        return;
    FOR_EACH(const struct offer, offer, survey->offers)
        add_offer(why, survey, offer);
    FOR_EACH(const struct provider, provider, survey->providers)
        if (!survey_offer(survey, provider->name))
            add_dropout(why, survey, provider->name);
    /* People ask about these two even when libfabric has never heard of them. */
    static const char *const expected[] = {"verbs", "efa"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        if (!survey_offer(survey, expected[i]) && !survey_provider(survey, expected[i]))
            add_dropout(why, survey, expected[i]);
}

/* The provider that would have been used in place of `core`, had it worked; or NULL. */
static const char *lost_provider(const struct survey *survey, const char *core)
{
    FOR_EACH(const struct offer, offer, survey->offers) {
        if (offer->core == core)
            break;
        if (offer->failure && !offer->used && provider_fabric(offer->core) != provider_fabric(core))
            return offer->core;
    }
    const enum fabric fabric = provider_fabric(core);
    const char *rdma = is_ip_fabric(fabric) ? rdma_provider(survey->process, false) : NULL;
    return rdma && !survey_offer(survey, rdma) && !survey_is_unwanted(survey, rdma) ? rdma : NULL;
}

static void decide(const struct survey *survey, const char *core, struct route *route)
{
    const struct process *process = survey->process;
    const struct setting *setting = user_setting(process, "FI_PROVIDER");
    const struct offer *first = survey->offers->len ? &g_array_index(survey->offers, struct offer, 0) : NULL;
    const char *lost = lost_provider(survey, core);
    bool alone = true;
    FOR_EACH(const struct offer, offer, survey->offers)
        alone &= offer->core == core;

    if (lost)
        route_decide(route, DECIDED_FALLBACK,
                     intern_printf("libfabric's %s provider dropped out: %s", lost, survey_reason(survey, lost)));
    else if (setting && *setting->value)
        route_decide(route, DECIDED_SETTING, setting_describe(setting));
    else if (survey->asked_for && core_provider(survey->asked_for) == core)
        route_decide(route, DECIDED_SETTING,
                     intern_printf("%s asked for the provider %s", chooser(process), survey->asked_for));
    else if (alone)
        route_decide(route, DECIDED_ONLY_OPTION, "no other libfabric provider could do what was asked");
    else
        route_decide(route, DECIDED_PRIORITY,
                     first->core == core ? "libfabric ranks it first"
                                         : intern_printf("%s preferred it to %s, which libfabric ranks first",
                                                         chooser(process), first->name));
}

/* A domain is named after its device, with a suffix for the type of endpoint. */
static const char *device_of(const char *domain)
{
    static const char *const suffixes[] = {"-dgram", "-xrc", "-rdm", "-dgrm"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(domain, suffixes[i]))
            return intern_printf("%.*s", (int)(strlen(domain) - strlen(suffixes[i])), domain);
    return domain;
}

static bool has_sockets_beneath(const struct process *process)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = row->sent ? process_channel(process, row->channel) : NULL;
        if (channel && channel->layer == FT_LAYER_SOCKETS && (row->enclosing & FT_LAYER_BIT(FT_LAYER_LIBFABRIC)))
            return true;
    }
    return false;
}

static void describe(const struct process *process, const struct channel *channel, struct route *route)
{
    const char *core = core_provider(channel->name);
    const bool is_direct = detail_is(channel->details, "fabric", "efa-direct");
    route->label = intern_printf("libfabric %s", is_direct ? "efa-direct" : channel->name);
    route->fabric = provider_fabric(core);
    if (detail_is(channel->details, "via", "shm")) {
        route->fabric = FABRIC_SHM;
        route->below = "libfabric shm";
    }
    if (route->fabric == FABRIC_SHM) {
        route->scope = SCOPE_WITHIN_HOST;
    } else if (route->fabric != FABRIC_OTHER && *channel->device) {
        route->device = device_of(channel->device);
        route->link = device_link(process, route->device);
    }
    /* A provider bound to eth0 still sends within the host through lo, which only its sockets show. */
    if (route->fabric == FABRIC_TCP && has_sockets_beneath(process))
        route->device = route->link = NULL;
    /* Without an RDMA device psm3 runs over sockets, and verbs on an EFA device is EFA. */
    const struct rdma_device *device = route->device ? process_rdma_device(process, route->device) : NULL;
    if (route->fabric == FABRIC_VERBS)
        route->fabric = verbs_fabric(device);
    if (same_text(core, "psm3") && !rdma_provider(process, true))
        route->fabric = FABRIC_TCP;

    AUTO(survey) survey = survey_new(process);
    if (survey)
        decide(survey, core, route);
    nccl_describe(process, channel, route);
}

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    (void)why;
    if (failure->code == -ECANCELED || same_text(failure->op->name, "fi_close"))
        return true;
    if (example && call_is_within(example, process_call_with_role(process, FT_ROLE_FINALIZE)))
        return true;
    AUTO(survey) survey = survey_new(process);
    if (failure->op->role == FT_ROLE_DISCOVER) {
        const bool went_on = !process_ended_badly(process) && process_call_with_role(process, FT_ROLE_INIT);
        return went_on || (survey && survey->offers->len);
    }
    /* Trying an optional feature of the provider that is then used. */
    const char *provider = example ? detail(example->arguments, "provider") : NULL;
    return failure->op->role == FT_ROLE_OPEN && provider && process_sent_on(process, FT_LAYER_LIBFABRIC, provider);
}

const struct why_layer why_layer_LIBFABRIC = {add_candidates, describe, is_probing};

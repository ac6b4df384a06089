#include "why/layers/libfabric.h"

#include "why/layers/verbs.h"

#include <string.h>

const struct provider *survey_provider(const struct survey *survey, const char *core)
{
    FOR_EACH(const struct provider, provider, survey->providers)
        if (same_text(provider->name, core))
            return provider;
    return NULL;
}

const struct offer *survey_offer(const struct survey *survey, const char *core)
{
    FOR_EACH(const struct offer, offer, survey->offers)
        if (same_text(offer->core, core))
            return offer;
    return NULL;
}

const struct offer *survey_used(const struct survey *survey)
{
    FOR_EACH(const struct offer, offer, survey->offers)
        if (offer->used)
            return offer;
    return NULL;
}

const char *survey_provider_list(const struct survey *survey)
{
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH(const struct provider, provider, survey->providers)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", provider->name);
    return names->len ? intern(names->str) : "none";
}

bool survey_opened_any(const struct survey *survey)
{
    FOR_EACH(const struct offer, offer, survey->offers)
        if (offer->opened)
            return true;
    return false;
}

/* More than libfabric has ever had; a damaged trace could name any number. */
enum { MAX_PROVIDERS = 64 };

static struct provider *provider_called(struct survey *survey, const char *name)
{
    struct provider *provider = (struct provider *)survey_provider(survey, name);
    if (provider || is_utility_provider(name) || survey->providers->len >= MAX_PROVIDERS)
        return provider;
    g_array_append_val(survey->providers, ((struct provider){.name = name}));
    return &g_array_index(survey->providers, struct provider, survey->providers->len - 1);
}

/* The reason is in a provider's last line, or in its last few if those compare what it has with what was asked. */
static const char *refusal_text(const char *details)
{
    const char *reason = "", *supported = NULL, *requested = NULL;
    for (const char *line; (line = detail_next(&details, "line"));) {
        if (g_str_has_prefix(line, "Supported: ") || g_str_has_prefix(line, "Expected: ")) {
            supported = strchr(line, ' ') + 1;
        } else if (g_str_has_prefix(line, "Requested: ") || g_str_has_prefix(line, "Given: ")) {
            requested = strchr(line, ' ') + 1;
        } else {
            reason = line;
            supported = requested = NULL;
        }
    }
    if (!supported || !requested)
        return reason;
    g_auto(GStrv) have = g_strsplit(supported, ", ", 0);
    g_auto(GStrv) want = g_strsplit(requested, ", ", 0);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (char **flag = want; *flag; flag++)
        if (!g_strv_contains((const char *const *)have, *flag))
            g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "", *flag);
    if (!lacking->len)
        return intern_printf("%s (it needs %s; the program gave %s)", reason, supported, requested);
    return intern_printf("%s (it lacks %s)", reason, lacking->str);
}

/* A provider that has the wrong type of endpoint is asked again under a utility provider, and says more there. */
static int refusal_weight(const char *text)
{
    return !text ? 0 : !*text ? 1 : strstr(text, "endpoint type") ? 2 : 3;
}

static void add_providers(struct survey *survey)
{
    FOR_EACH_FACT(fact, survey->process, "provider") {
        struct provider *provider = provider_called(survey, fact->subject);
        if (provider) {
            provider->registered |= detail_is(fact->details, "state", "registered");
            provider->filtered |= detail_is(fact->details, "state", "filtered");
        }
    }
    FOR_EACH_FACT(fact, survey->process, "provider-refusal") {
        struct provider *provider = provider_called(survey, fact->subject);
        const char *text = provider ? refusal_text(fact->details) : NULL;
        if (provider && refusal_weight(text) > refusal_weight(provider->refusal))
            provider->refusal = text;
    }
}

static struct offer *offer_called(struct survey *survey, const char *provider, const char *fabric)
{
    const char *name = same_text(fabric, "efa-direct") ? intern(fabric) : intern(provider);
    FOR_EACH(struct offer, offer, survey->offers)
        if (offer->name == name)
            return offer;
    if (survey->offers->len >= MAX_PROVIDERS)
        return NULL;
    g_array_append_val(survey->offers, ((struct offer){.name = name, .core = core_provider(provider)}));
    return &g_array_index(survey->offers, struct offer, survey->offers->len - 1);
}

static void add_offers(struct survey *survey, const struct call *call)
{
    const char *results = call->results;
    for (const char *text; (text = detail_next(&results, "offer"));) {
        g_auto(GStrv) parts = g_strsplit(text, "|", 0);
        if (parts[0] && parts[1])
            offer_called(survey, parts[0], parts[1]);
    }
}

/* Returns whether the process looked for a provider or opened one. */
static bool add_calls(struct survey *survey)
{
    bool asked = false;
    const char *fabric = NULL; /* of the latest call that named one */
    FOR_EACH_POINTER(const struct call, call, survey->process->calls) {
        if (call->op->layer != FT_LAYER_LIBFABRIC || detail(call->arguments, "names_only"))
            continue;
        const char *provider = detail(call->arguments, "provider");
        if (call->op->role == FT_ROLE_DISCOVER) {
            if (!asked)
                survey->asked_for = provider;
            asked = true;
            survey->refused = call->failed ? call : survey->refused;
            add_offers(survey, call);
        } else if (call->op->role == FT_ROLE_OPEN && provider && !same_text(call->op->name, "fi_close")) {
            const char *named = detail(call->arguments, "fabric");
            fabric = named ? named : fabric;
            struct offer *offer = offer_called(survey, provider, same_text(provider, "efa") ? fabric : NULL);
            if (offer && call->failed && !offer->failure)
                offer->failure = call;
            if (offer && !call->failed && same_text(call->op->name, "fi_domain"))
                offer->opened = true;
        }
    }
    return asked || survey->offers->len;
}

static void add_traffic(struct survey *survey)
{
    bool seen[UINT8_MAX + 1] = {false};
    FOR_EACH(const struct ft_event_traffic, row, survey->process->traffic) {
        if (!row->sent || (row->enclosing & FT_IN_CONTROL_CALL) || seen[row->channel])
            continue;
        seen[row->channel] = true;
        const struct channel *channel = process_channel(survey->process, row->channel);
        if (!channel || channel->layer != FT_LAYER_LIBFABRIC)
            continue;
        struct offer *offer = offer_called(survey, channel->name, detail(channel->details, "fabric"));
        if (offer)
            offer->opened = offer->used = true;
    }
}

struct survey *survey_new(const struct process *process)
{
    if (!uses_layer(process, FT_LAYER_LIBFABRIC))
        return NULL;
    AUTO(survey) survey = g_new0(struct survey, 1);
    survey->process = process;
    survey->providers = g_array_new(false, false, sizeof(struct provider));
    survey->offers = g_array_new(false, false, sizeof(struct offer));
    if (!add_calls(survey))
        return NULL;
    add_providers(survey);
    add_traffic(survey);
    return g_steal_pointer(&survey);
}

void survey_free(struct survey *survey)
{
    g_array_unref(survey->providers);
    g_array_unref(survey->offers);
    g_free(survey);
}

/* The last line from `source` (NULL: any) at `level` or worse, during `call` (NULL: any), that holds `word`. */
static const char *last_line(const struct process *process, const char *source, enum ft_log_level level,
                             const struct call *call, const char *word)
{
    const char *text = NULL;
    FOR_EACH(const struct log_line, line, process->logs)
        if (line->layer == FT_LAYER_LIBFABRIC && line->level <= level && (!source || same_text(line->source, source)) &&
            (!call || call_is_within(line->call, call)) && strstr(line->text, word))
            text = line->text;
    return text;
}

static const char *plugin_failure(const struct survey *survey, const char *core)
{
    return last_line(survey->process, "core", FT_LOG_WARNING, NULL, intern_printf("/lib%s-", core));
}

bool survey_lacks(const struct survey *survey, const char *core)
{
    if (!process_fact(survey->process, "provider", NULL) || survey_provider(survey, core) ||
        survey_offer(survey, core) || plugin_failure(survey, core))
        return false;
    const struct library *library = process_library(survey->process, "libfabric");
    if (!library)
        return true;
    return !list_has(library->plugins, intern_printf("lib%s-fi", core)) &&
           !(same_text(core, "efa") && list_has(library->needs, "libefa"));
}

/* The first failure of a lower RDMA layer during `call`, or else during any fi_getinfo. */
static const struct call *failure_below(const struct process *process, const struct call *call)
{
    FOR_EACH_POINTER(const struct call, below, process->calls) {
        const bool is_rdma = below->op->layer == FT_LAYER_VERBS || below->op->layer == FT_LAYER_RDMACM;
        if (!below->failed || !is_rdma || is_feature_test(process, below->op, below->code))
            continue;
        for (const struct call *outer = below->parent; outer; outer = outer->parent)
            if (call ? outer == call : same_text(outer->op->name, "fi_getinfo"))
                return below;
    }
    return NULL;
}

static const char *failure_beneath(const struct process *process)
{
    const char *reason = rdma_lost_reason(process);
    const struct call *call = reason ? NULL : failure_below(process, NULL);
    return call ? call_failure(call) : reason;
}

static const char *open_failure(const struct process *process, const struct call *call)
{
    const struct call *below = failure_below(process, call);
    const char *cause = below ? call_failure(below) : last_line(process, NULL, FT_LOG_WARNING, call, "");
    return cause ? intern_printf("%s (%s)", call_failure(call), cause) : call_failure(call);
}

const char *survey_reason(const struct survey *survey, const char *core)
{
    const struct process *process = survey->process;
    FOR_EACH(const struct offer, offer, survey->offers)
        if (offer->failure && same_text(offer->core, core))
            return open_failure(process, offer->failure);
    if (survey_lacks(survey, core))
        return intern_printf("%s was built without it", libfabric_title(process));
    const struct provider *provider = survey_provider(survey, core);
    if (!provider && plugin_failure(survey, core))
        return plugin_failure(survey, core);

    const char *said = provider && provider->refusal && *provider->refusal ? provider->refusal : NULL;
    if (!said)
        said = last_line(process, core, FT_LOG_INFO, NULL, "");
    const enum fabric fabric = provider_fabric(core);
    const bool needs_verbs = (fabric == FABRIC_VERBS || fabric == FABRIC_EFA) && !missing_hardware(process, core);
    const bool spoke_for_itself = provider && provider->refusal && *provider->refusal && fabric == FABRIC_EFA;
    const char *beneath = needs_verbs && !spoke_for_itself ? failure_beneath(process) : NULL;
    if (beneath)
        return said ? intern_printf("%s (the provider says: %s)", beneath, said) : beneath;
    return said ? said : "it offered nothing, and logged no reason";
}

#include "render/json.h"
#include "why/why.h"

/* An array of what `convert` makes of each entry. */
static json_t *list_json(const struct why *why, const GPtrArray *list,
                         json_t *(*convert)(const struct why *why, const void *entry))
{
    json_t *array = json_array();
    FOR_EACH_POINTER(const void, entry, list)
        json_array_append_new(array, convert(why, entry));
    return array;
}

static json_t *path_json(G_GNUC_UNUSED const struct why *why, const void *entry)
{
    const struct path *path = entry;
    return json_pack("{ss ss so ss? ss? ss so sb ss ss}", "fabric", fabric_id(path->fabric), "scope",
                     scope_id(path->scope), "stack", json_strings(path->stack), "device", path->device, "link",
                     path->link, "ranks", ranks_text(&path->ranks), "bytes",
                     path->bytes_known ? json_integer(json_count(path->bytes)) : json_null(), "inferred",
                     path->inferred, "decided_by", decision_id(path->decided_by), "reason", path->reason);
}

static json_t *candidate_json(G_GNUC_UNUSED const struct why *why, const void *entry)
{
    const struct candidate *candidate = entry;
    return json_pack("{ss ss ss ss ss}", "layer", ft_layer_name(candidate->layer), "name", candidate->name, "verdict",
                     verdict_id(candidate->verdict), "reason", candidate->reason, "ranks",
                     ranks_text(&candidate->ranks));
}

static json_t *details_json(const char *details)
{
    g_auto(GStrv) lines = g_strsplit(details, "\n", -1);
    json_t *array = json_array();
    for (char **line = lines; *line; line++)
        json_array_append_new(array, json_string(*line));
    return array;
}

static json_t *error_json(G_GNUC_UNUSED const struct why *why, const void *entry)
{
    const struct error *error = entry;
    const struct call *example = error->example;
    json_t *stack = json_array();
    for (const struct site **frame = example ? example->stack : NULL; frame && *frame; frame++)
        json_array_append_new(stack, json_string(site_locate(*frame)->text));
    return json_pack("{ss ss sI ss ss sI ss so sb so ss?}", "layer", ft_layer_name(error->op->layer), "call",
                     error->op->name, "code", (json_int_t)error->code, "name", error->name, "message", error->message,
                     "count", json_count(error->count), "ranks", ranks_text(&error->ranks), "stack", stack, "probing",
                     error->probing, "arguments", details_json(example ? example->arguments : ""), "inside",
                     example && example->inside ? example->inside->name : NULL);
}

static json_t *finding_json(const struct why *why, const void *entry)
{
    const struct finding *finding = entry;
    return json_pack("{ss ss ss ss ss ss so ss ss?}", "cause", cause_id(finding->cause), "severity",
                     severity_id(finding->severity), "confidence",
                     finding->confidence == CONFIRMED ? "confirmed" : "suspected", "ranks", ranks_text(&finding->ranks),
                     "hosts", hosts_text(why->run, &finding->ranks), "summary", finding->summary, "evidence",
                     json_strings(finding->evidence), "fix", finding->fix, "follows_from",
                     finding->follows_from ? cause_id(finding->follows_from->cause) : NULL);
}

static json_t *unfinished_json(G_GNUC_UNUSED const struct why *why, const void *entry)
{
    const struct unfinished *unfinished = entry;
    return json_pack("{ss ss? ss? sI ss sb ss?}", "ranks", ranks_text(&unfinished->ranks), "call", unfinished->call,
                     "site", unfinished->site ? site_locate(unfinished->site)->text : NULL, "waiting_ns",
                     json_count(unfinished->waiting_ns), "waits_for", ranks_text(&unfinished->waits_for), "culprit",
                     unfinished->culprit, "summary", unfinished->summary);
}

static json_t *why_not_json(G_GNUC_UNUSED const struct why *why, const void *entry)
{
    const struct why_not *why_not = entry;
    return json_pack("{ss ss ss}", "fabric", fabric_id(why_not->fabric), "reason", why_not->reason, "ranks",
                     ranks_text(&why_not->ranks));
}

json_t *why_findings_json(const struct why *why)
{
    return list_json(why, why->findings, finding_json);
}

json_t *why_json(const struct why *why)
{
    json_t *document = json_document(why->run);
    json_object_set_new(document, "paths", list_json(why, why->paths, path_json));
    json_object_set_new(document, "candidates", list_json(why, why->candidates, candidate_json));
    json_object_set_new(document, "errors", list_json(why, why->errors, error_json));
    json_object_set_new(document, "findings", why_findings_json(why));
    json_object_set_new(document, "unfinished", list_json(why, why->unfinished, unfinished_json));
    json_object_set_new(document, "why_not", list_json(why, why->why_nots, why_not_json));
    return document;
}

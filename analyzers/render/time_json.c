#include "render/time_json.h"

#include "render/json.h"

static void set_count(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer(json_count(value)));
}

static json_t *rank_json(int rank)
{
    return rank < 0 ? json_null() : json_integer(rank);
}

static json_t *add_tally(json_t *object, const struct tally *tally)
{
    set_count(object, "count", tally->count);
    set_count(object, "errors", tally->errors);
    set_count(object, "bytes", tally->bytes);
    set_count(object, "total_ns", tally->total_ns);
    set_count(object, "p50_ns", tally_quantile(tally, 0.5));
    set_count(object, "p99_ns", tally_quantile(tally, 0.99));
    set_count(object, "p999_ns", tally_quantile(tally, 0.999));
    set_count(object, "max_ns", tally->max_ns);
    json_object_set_new(object, "estimated", json_boolean(tally->estimated));
    return object;
}

static json_t *add_site(json_t *object, const struct site *site)
{
    const struct location *location = site_locate(site);
    json_object_update_new(
        object, json_pack("{s:s?, s:s?, s:o, s:s}", "function", location->function, "file", location->file, "line",
                          location->line ? json_integer(location->line) : json_null(), "site", location->text));
    return object;
}

static json_t *sizes_json(const GArray *sizes)
{
    json_t *list = json_array();
    FOR_EACH(const struct size_time, size, sizes) {
        json_t *entry = json_pack("{s:n, s:n}", "min_bytes", "max_bytes");
        if (size->size_class >= 0) {
            set_count(entry, "min_bytes", ft_size_class_min((unsigned)size->size_class));
            set_count(entry, "max_bytes", ft_size_class_max((unsigned)size->size_class));
        }
        add_tally(entry, &size->tally);
        set_count(entry, "bytes_per_second", whole(tally_bytes_per_second(&size->tally)));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *channels_json(const struct timing *timing, const struct operation_time *operation)
{
    json_t *list = json_array();
    FOR_EACH_POINTER(const struct operation_time, channel, timing->channels) {
        if (channel->op != operation->op || channel->kind != operation->kind)
            continue;
        json_t *entry =
            add_tally(json_pack("{s:s, s:s}", "name", channel->channel, "device", channel->device), &channel->tally);
        json_object_set_new(entry, "sizes", sizes_json(channel->sizes));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *layers_json(const uint64_t ns[FT_LAYER_COUNT], const char *key)
{
    json_t *list = json_array();
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        if (ns[layer])
            json_array_append_new(list,
                                  json_pack("{s:s, s:I}", "layer", ft_layer_name(layer), key, json_count(ns[layer])));
    return list;
}

static json_t *operations_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH_POINTER(const struct operation_time, operation, timing->operations) {
        json_t *entry = json_pack("{s:s, s:s, s:s}", "layer", ft_layer_name(operation->op->layer), "name",
                                  operation->op->name, "kind", kind_id(operation->kind));
        add_tally(entry, &operation->tally);
        set_count(entry, "empty", operation->tally.empty);
        set_count(entry, "empty_ns", operation->tally.empty_ns);
        set_count(entry, "refused", operation->tally.refused);
        set_count(entry, "refused_ns", operation->tally.refused_ns);
        json_object_set_new(entry, "below", layers_json(operation->below_ns, "total_ns"));
        json_object_set_new(entry, "sizes", sizes_json(operation->sizes));
        json_object_set_new(entry, "channels", channels_json(timing, operation));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *sites_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH_POINTER(const struct site_time, site, timing->sites) {
        json_t *entry = json_pack("{s:s, s:s}", "layer", ft_layer_name(site->op->layer), "name", site->op->name);
        json_array_append_new(list, add_tally(add_site(entry, site->site), &site->tally));
    }
    return list;
}

static json_t *phases_json(const struct timing *timing)
{
    const struct split *total = &timing->total;
    if (!timing->balance->has_mpi)
        return json_null();
    json_t *phases = json_object();
    set_count(phases, "wall_ns", total->wall_ns);
    set_count(phases, "init_ns", total->parts[PART_STARTUP]);
    set_count(phases, "communication_ns", split_communication_ns(total));
    set_count(phases, "compute_ns", total->parts[PART_COMPUTE]);
    set_count(phases, "finalize_ns", total->parts[PART_FINALIZE]);
    return phases;
}

json_t *json_add_parts(json_t *object, const struct split *split)
{
    set_count(object, "wall_ns", split->wall_ns);
    for (enum part part = 0; part < PART_COUNT; part++) {
        g_autofree char *key = g_strconcat(part_id(part), "_ns", NULL);
        set_count(object, key, split->parts[part]);
    }
    return object;
}

static json_t *attribution_json(const struct timing *timing)
{
    const struct split *total = &timing->total;
    json_t *attribution = json_add_parts(json_object(), total);
    json_t *startup = json_object();
    set_count(startup, "discovery_ns", total->discovery_ns);
    set_count(startup, "connection_ns", total->connection_ns);
    set_count(startup, "registration_ns", total->registration_ns);
    json_object_set_new(attribution, "startup", startup);
    json_object_set_new(attribution, "layers", layers_json(total->own_ns, "own_ns"));
    set_count(attribution, "paused_ns", total->paused_ns);
    set_count(attribution, "descheduled_ns", total->descheduled_ns);
    json_object_set_new(attribution, "estimated", json_boolean(timing->balance->estimated));
    return attribution;
}

static json_t *ranks_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH(const struct rank_time, rank, timing->balance->ranks) {
        if (!balance_counts(timing->balance, rank))
            continue;
        json_t *entry = json_pack("{s:i, s:s}", "rank", rank->process->rank, "host", rank->process->host->name);
        json_array_append_new(list, json_add_parts(entry, &rank->split));
    }
    return list;
}

static json_t *add_speed(json_t *object, uint64_t count, uint64_t bytes, double transfer_ns)
{
    set_count(object, "count", count);
    set_count(object, "bytes", bytes);
    json_object_update_new(object, json_pack("{s:n, s:n}", "message_ns", "bytes_per_second"));
    if (transfer_ns > 0) {
        set_count(object, "message_ns", whole(ratio(transfer_ns, (double)count)));
        set_count(object, "bytes_per_second", whole(SECOND * (double)bytes / transfer_ns));
    }
    return object;
}

json_t *pair_json(const void *item)
{
    const struct pair *pair = item;
    json_t *entry = json_pack("{s:i, s:o, s:s?, s:s}", "from", pair->from, "to", rank_json(pair->to), "address",
                              pair->address, "fabric", fabric_id(pair->fabric));
    add_speed(entry, pair->count, pair->bytes, pair_sending_ns(pair));
    set_count(entry, "blocked_ns", pair->blocked_ns);
    return entry;
}

static json_t *fabrics_json(const struct timing *timing)
{
    json_t *list = json_array();
    for (enum fabric fabric = 0; fabric < FABRIC_COUNT; fabric++) {
        const struct fabric_time *total = &timing->fabrics[fabric];
        if (total->count)
            json_array_append_new(list, add_speed(json_pack("{s:s}", "fabric", fabric_id(fabric)), total->count,
                                                  total->bytes, total->transfer_ns));
    }
    return list;
}

static json_t *stragglers_json(const struct balance *balance)
{
    json_t *list = json_array();
    FOR_EACH(const struct straggler, straggler, balance->stragglers) {
        if (!straggler->process->selected)
            continue;
        json_array_append_new(list, json_pack("{s:i, s:s, s:I, s:b, s:I, s:s?, s:s?}", "rank", straggler->process->rank,
                                              "host", straggler->process->host->name, "cost_ns",
                                              json_count(straggler->cost_ns), "estimated", balance->estimated,
                                              "delay_ns", json_count(straggler->delay_ns), "call",
                                              straggler->op ? straggler->op->name : NULL, "site",
                                              straggler->op ? site_locate(straggler->site)->text : NULL));
    }
    return list;
}

static json_t *matching_json(const struct matching *matching)
{
    if (!matching)
        return json_null();
    json_t *sites = json_array();
    FOR_EACH(const struct late_site, site, matching->sites) {
        json_t *entry =
            json_pack("{s:s, s:s, s:I, s:I, s:I, s:i, s:i}", "kind", lateness_id(site->kind), "name", site->op->name,
                      "count", json_count(site->count), "total_ns", json_count(site->total_ns), "max_ns",
                      json_count(site->max_ns), "rank", site->waiter, "late_rank", site->late_rank);
        json_array_append_new(sites, add_site(entry, site->site));
    }
    json_t *object = json_pack("{s:b, s:o}", "complete", !matching->incomplete, "sites", sites);
    set_count(object, "matched", matching->messages);
    set_count(object, "unmatched", matching->unmatched);
    set_count(object, "late_sender_ns", matching->late_ns[LATE_SENDER]);
    set_count(object, "late_receiver_ns", matching->late_ns[LATE_RECEIVER]);
    set_count(object, "late_to_collective_ns", matching->late_ns[LATE_TO_COLLECTIVE]);
    return object;
}

static json_t *slow_links_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH(const struct slow_link, link, timing->slow_links) {
        json_t *entry = json_pack("{s:s, s:s?, s:s}", "host", link->host->name, "other_host",
                                  link->other ? link->other->name : NULL, "fabric", fabric_id(link->fabric));
        set_count(entry, "count", link->messages);
        set_count(entry, "bytes", link->bytes);
        set_count(entry, "message_ns", link->message_ns);
        set_count(entry, "usual_ns", link->usual_ns);
        set_count(entry, "cost_ns", link->cost_ns);
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *slowest_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH(const struct slow_operation, slow, timing->slowest) {
        const struct operation *operation = slow->operation;
        json_t *entry =
            json_pack("{s:s, s:s, s:s, s:i, s:s?}", "layer", ft_layer_name(operation->op->layer), "name",
                      operation->op->name, "kind", kind_id(operation->event.kind), "rank", slow->process->rank, "peer",
                      peer_name(slow->process, operation->op, operation->event.peer));
        set_count(entry, "at_ns", slow->at_ns);
        set_count(entry, "duration_ns", operation->event.duration_ns);
        set_count(entry, "bytes", operation->event.bytes);
        json_array_append_new(list, add_site(entry, operation->site));
    }
    return list;
}

static json_t *course_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH(const struct interval, interval, timing->course) {
        json_t *entry = json_object();
        set_count(entry, "at_ns", interval->start_ns);
        set_count(entry, "length_ns", interval->length_ns);
        set_count(entry, "wall_ns", whole(interval->rank_ns));
        set_count(entry, "communication_ns", whole(interval->call_ns));
        set_count(entry, "calls", whole(interval->calls));
        set_count(entry, "bytes", whole(interval->bytes));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *findings_json(const struct timing *timing)
{
    json_t *list = json_array();
    if (!timing->why)
        return list;
    json_t *all = why_findings_json(timing->why);
    for (guint index = 0; index < timing->why->findings->len; index++)
        if (cause_is_about_time(((const struct finding *)timing->why->findings->pdata[index])->cause))
            json_array_append(list, json_array_get(all, index));
    json_decref(all);
    return list;
}

static json_t *clocks_json(const struct run *run)
{
    const uint64_t uncertainty_ns = run_clock_uncertainty_ns(run);
    if (uncertainty_ns == UINT64_MAX)
        return json_pack("{s:s, s:n}", "aligned_by", "wall-clock", "uncertainty_ns");
    return json_pack("{s:s, s:I}", "aligned_by", run->hosts->len > 1 ? "barrier" : "one-host", "uncertainty_ns",
                     json_count(uncertainty_ns));
}

json_t *timing_json(const struct timing *timing, bool everything)
{
    json_t *document = json_document(timing->run);
    json_object_set_new(document, "headline", json_string(timing->headline));
    json_object_set_new(document, "findings", findings_json(timing));
    json_object_set_new(document, "phases", phases_json(timing));
    json_object_set_new(document, "attribution", attribution_json(timing));
    json_object_set_new(document, "stragglers", stragglers_json(timing->balance));
    json_object_set_new(document, "messages", matching_json(timing->balance->matching));
    json_object_set_new(document, "operations", operations_json(timing));
    json_object_set_new(document, "sites", sites_json(timing));
    json_object_set_new(document, "fabrics", fabrics_json(timing));
    json_object_set_new(document, "slow_links", slow_links_json(timing));
    json_object_set_new(document, "slowest", slowest_json(timing));
    json_object_set_new(document, "course", course_json(timing));
    json_object_set_new(document, "clocks", clocks_json(timing->run));
    if (everything)
        json_object_set_new(document, "ranks", ranks_json(timing));
    return document;
}

void timing_print_json(const struct timing *timing, bool everything)
{
    json_print_with_list(timing_json(timing, everything), "peers", timing->pairs, pair_json);
}

#include "render/json.h"

#include "render/text.h"

enum { SCHEMA = 1 };

json_t *json_strings(const GPtrArray *strings)
{
    json_t *array = json_array();
    for (guint i = 0; strings && i < strings->len; i++)
        json_array_append_new(array, json_string(strings->pdata[i]));
    return array;
}

json_t *json_run(const struct run *run)
{
    json_t *layers = json_object();
    for (enum ft_layer layer = 0; layer < FT_LAYER_SYSTEM; layer++)
        json_object_set_new(layers, ft_layer_name(layer), json_string(layer_state_name(run->layers[layer])));
    return json_pack("{ss ss? ss ss ss ss? si si si ss so sI sI ss so}", "id", run->id, "job", run->job, "user",
                     run->user, "started", format_date(run->started_epoch_ns), "program", run->program, "mpi", run->mpi,
                     "ranks", run->ranks, "ranks_traced", (int)run->processes->len, "hosts", (int)run->hosts->len,
                     "outcome", outcome_name(run->outcome), "layers", layers, "lost_events",
                     json_count(run->lost_events), "duration_ns", json_count(run->duration_ns), "mode",
                     run->full ? "full" : "profile", "notes", json_strings(run->notes));
}

json_t *json_document(const struct run *run)
{
    return json_pack("{si so*}", "schema", SCHEMA, "run", run ? json_run(run) : NULL);
}

void json_print(json_t *document)
{
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(document);
}

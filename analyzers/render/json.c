#include "render/json.h"

#include "render/text.h"

enum { SCHEMA = 1, INDENTED = JSON_INDENT(2) | JSON_REAL_PRECISION(10) };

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
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        if (layer != FT_LAYER_SYSTEM)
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
    json_dumpf(document, stdout, INDENTED);
    putchar('\n');
    json_decref(document);
}

void json_print_with_list(json_t *document, const char *key, const GArray *items, json_t *(*entry)(const void *item))
{
    g_autofree char *members = json_dumps(document, INDENTED | JSON_EMBED);
    json_decref(document);
    printf("{%s,\n  \"%s\": [", g_strchomp(members), key);
    const size_t size = g_array_get_element_size((GArray *)items);
    for (guint i = 0; i < items->len && !ferror(stdout); i++) {
        json_auto_t *value = entry(items->data + i * size);
        g_autofree char *line = json_dumps(value, 0);
        printf("%s\n    %s", i ? "," : "", line);
    }
    printf("%s]\n}\n", items->len ? "\n  " : "");
}

/* fabtrace list: a line per run. */
#include "commands/command.h"
#include "render/json.h"
#include "trace/load.h"
#include "why/why.h"

#include <unistd.h>

static const char examples[] =
    "  fabtrace list\n"
    "  fabtrace list /scratch/traces --json | jq '.runs[] | select(.fabric == \"tcp\") | .job'";

/* Each fabric once: those between hosts first, and then by traffic. */
static GPtrArray *fabrics_used(const struct why *why)
{
    static const enum scope scopes[] = {SCOPE_BETWEEN_HOSTS, SCOPE_WITHIN_HOST};
    GPtrArray *fabrics = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++) {
        FOR_EACH_POINTER(const struct path, path, why->paths) {
            const char *id = intern(fabric_id(path->fabric));
            if (path->scope == scopes[i] && path->fabric != FABRIC_SELF && !g_ptr_array_find(fabrics, id, NULL))
                g_ptr_array_add(fabrics, (void *)id);
        }
    }
    return fabrics;
}

static json_t *entry_json(const struct why *why)
{
    g_autoptr(GPtrArray) fabrics = fabrics_used(why);
    json_t *entry = json_run(why->run);
    json_t *findings = why_findings_json(why);
    json_t *worst = json_array_get(findings, 0);
    json_object_set_new(entry, "fabric", fabrics->len ? json_string(fabrics->pdata[0]) : json_null());
    json_object_set_new(entry, "fabrics", json_strings(fabrics));
    json_object_set(entry, "finding", worst ? worst : json_null());
    json_decref(findings);
    return entry;
}

/* As on the screen of `why`, messages that the user never saw are not worth a mention. */
static const struct finding *worst_shown(const struct why *why)
{
    FOR_EACH_POINTER(const struct finding, finding, why->findings)
        if (!finding->unnoticed)
            return finding;
    return NULL;
}

/* One word, so that the columns can still be split at spaces. */
static const char *ranks_cell(const struct run *run)
{
    const char *all = format_count((uint64_t)run->ranks);
    return (int)run->processes->len < run->ranks ? intern_printf("%s/%s", format_count(run->processes->len), all) : all;
}

static void add_row(struct table *table, const struct why *why)
{
    const struct run *run = why->run;
    g_autoptr(GPtrArray) fabrics = fabrics_used(why);
    g_ptr_array_add(fabrics, NULL);
    g_autofree char *fabric = g_strjoinv(",", (char **)fabrics->pdata);
    const struct finding *worst = worst_shown(why);
    table_row(table, run->job ? run->job : "-", format_date(run->started_epoch_ns), run->program, ranks_cell(run),
              *fabric ? intern(fabric) : "-", outcome_name(run->outcome),
              worst ? intern_printf("%s (%s)", cause_id(worst->cause), severity_id(worst->severity)) : "-", run->id);
}

int command_list(int argc, char **argv)
{
    struct command_line line = {.examples = examples, .max_operands = 1};
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    GError *error = NULL;
    g_autoptr(GPtrArray) runs = find_runs(line.operands[0], &error);
    if (!runs)
        return command_error(error);

    json_t *entries = json_array();
    json_t *unreadable = json_array();
    json_auto_t *document = json_document(NULL);
    json_object_set_new(document, "runs", entries);
    json_object_set_new(document, "unreadable", unreadable);
    struct table *table = table_new("lllrllll");
    table_header(table, "Job", "Started", "Program", "Ranks", "Fabric", "Outcome", "Worst finding", "Run");
    FOR_EACH_POINTER(const struct stored_run, stored, runs) {
        AUTO(run) run = run_load(stored, &error);
        if (!run) {
            json_array_append_new(unreadable, json_pack("{ss ss}", "id", stored->id, "reason", intern(error->message)));
            command_error(g_steal_pointer(&error));
            continue;
        }
        AUTO(why) why = why_build(run);
        json_array_append_new(entries, entry_json(why));
        add_row(table, why);
    }

    AUTO(page) page = page_new(STDOUT_FILENO);
    page_table(page, 0, table);
    if (json_array_size(entries) == 0)
        return EXIT_BAD_INPUT;
    if (line.json)
        json_print(json_incref(document));
    else
        command_print(page);
    return EXIT_DONE;
}

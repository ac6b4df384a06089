/* The lists of `time`'s JSON, and a trace's single operations, as RFC 4180 tables. */
#include "render/export.h"
#include "time/history.h"

#include <inttypes.h>

#define TALLY "count,errors,bytes,total_ns,p50_ns,p99_ns,p999_ns,max_ns,estimated"

static const struct csv_table {
    const char *name;
    const char *list;    /* in the JSON; NULL: the trace's operations */
    const char *sublist; /* of each entry, whose own fields its rows inherit; or NULL */
    const char *columns;
} TABLES[] = {
    {"operations", "operations", NULL, "layer,name,kind," TALLY ",empty,refused,refused_ns"},
    {"sizes", "operations", "sizes", "layer,name,kind,min_bytes,max_bytes," TALLY ",bytes_per_second"},
    {"sites", "sites", NULL, "layer,name,site,function,file,line," TALLY},
    {"peers", "peers", NULL, "from,to,address,fabric,count,bytes,blocked_ns,message_ns,bytes_per_second"},
    {"ranks", "ranks", NULL,
     "rank,host,wall_ns,startup_ns,compute_ns,waiting_ns,transfer_ns,back_pressure_ns,registration_ns,finalize_ns"},
    {"course", "course", NULL, "at_ns,length_ns,wall_ns,communication_ns,calls,bytes"},
    {"events", NULL, NULL, "rank,host,thread,layer,name,kind,at_ns,duration_ns,bytes,peer,site,failed"},
};

static const struct csv_table *find_table(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(TABLES); index++)
        if (g_ascii_strcasecmp(name, TABLES[index].name) == 0)
            return &TABLES[index];
    return NULL;
}

bool csv_has_table(const char *name)
{
    return find_table(name) != NULL;
}

const char *csv_table_names(void)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t index = 0; index < G_N_ELEMENTS(TABLES); index++)
        g_string_append_printf(names, "%s%s", index ? ", " : "", TABLES[index].name);
    return intern(names->str);
}

/* A spreadsheet would run a cell that starts like a formula, so an apostrophe goes first. */
static void add_text(GString *row, const char *text)
{
    if (!text || !*text)
        return;
    const char first = text[strspn(text, " ")];
    const bool is_formula = first && strchr("=+-@", first);
    const bool needs_quotes = is_formula || strpbrk(text, "\",; \t\r\n");
    if (needs_quotes)
        g_string_append(row, is_formula ? "\"'" : "\"");
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(row, '"');
        g_string_append_c(row, *text);
    }
    if (needs_quotes)
        g_string_append_c(row, '"');
}

static void add_row(struct output *output, char **columns, const json_t *entry, const json_t *parent)
{
    for (char **column = columns; *column; column++) {
        const json_t *own = json_object_get(entry, *column);
        const json_t *value = own ? own : json_object_get(parent, *column);
        if (json_is_integer(value))
            g_string_append_printf(output->text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_boolean(value))
            g_string_append(output->text, json_is_true(value) ? "true" : "false");
        else
            add_text(output->text, json_string_value(value));
        g_string_append(output->text, column[1] ? "," : "\r\n");
    }
    output_drain(output);
}

static void add_list(struct output *output, const struct run *run, const struct csv_table *table)
{
    AUTO(why) why = why_build(run);
    AUTO(balance) balance = run->full ? balance_build(run, true) : NULL;
    const struct timing_options options = {
        .why = why, .balance = balance, .every_pair = same_text(table->list, "peers")};
    AUTO(timing) timing = timing_build(run, &options);
    json_t *document = timing_json(timing, true);
    g_auto(GStrv) columns = g_strsplit(table->columns, ",", -1);
    const json_t *list = json_object_get(document, table->list);
    for (size_t index = 0; index < json_array_size(list); index++) {
        const json_t *entry = json_array_get(list, index);
        if (!table->sublist) {
            add_row(output, columns, entry, NULL);
            continue;
        }
        const json_t *sublist = json_object_get(entry, table->sublist);
        for (size_t inner = 0; inner < json_array_size(sublist); inner++)
            add_row(output, columns, json_array_get(sublist, inner), entry);
    }
    json_decref(document);
}

static bool add_happening(const struct happening *happening, void *data)
{
    struct output *output = data;
    GString *row = output->text;
    g_string_append_printf(row, "%d,", happening->process->rank);
    add_text(row, happening->process->host->name);
    g_string_append_printf(row, ",%u,%s,", happening->thread, ft_layer_name(happening->op->layer));
    add_text(row, happening->op->name);
    g_string_append_printf(row, ",%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", kind_id(happening->kind),
                           happening->start_ns, happening->end_ns - happening->start_ns, happening->bytes);
    add_text(row, happening->peer);
    g_string_append_c(row, ',');
    add_text(row, happening->site ? site_locate(happening->site)->text : NULL);
    g_string_append(row, happening->failed ? ",true\r\n" : ",false\r\n");
    return output_drain(output);
}

void export_csv(struct output *output, const struct run *run, const char *table)
{
    const struct csv_table *found = find_table(table);
    g_string_append_printf(output->text, "%s\r\n", found->columns);
    if (found->list) {
        add_list(output, run, found);
        return;
    }
    const int64_t origin = run_start_time(run);
    FOR_EACH_POINTER(const struct process, process, run->processes)
        history_visit(process, origin, add_happening, output);
}

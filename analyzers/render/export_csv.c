/* The lists of `time`'s JSON, and a trace's single operations, as RFC 4180 tables. */
#include "render/export.h"
#include "render/time_json.h"
#include "time/history.h"
#include "trace/operations.h"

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
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
        g_string_append_c(g_string_append_len(row, text, quote + 1 - text), '"');
    g_string_append(row, text);
    if (needs_quotes)
        g_string_append_c(row, '"');
}

static void add_row(struct output *output, char **columns, const json_t *entry, const json_t *parent)
{
    for (char **column = columns; *column; column++) {
        const json_t *own = json_object_get(entry, *column);
        const json_t *value = own ? own : json_object_get(parent, *column);
        if (json_is_integer(value))
            output_add_number(output, "", (uint64_t)json_integer_value(value));
        else if (json_is_boolean(value))
            g_string_append(output->text, json_is_true(value) ? "true" : "false");
        else
            add_text(output->text, json_string_value(value));
        g_string_append(output->text, column[1] ? "," : "\r\n");
    }
    output_drain(output);
}

static void add_pairs(struct output *output, char **columns, const struct timing *timing)
{
    FOR_EACH(const struct pair, pair, timing->pairs) {
        json_auto_t *entry = pair_json(pair);
        add_row(output, columns, entry, NULL);
    }
}

static void add_entries(struct output *output, char **columns, const struct timing *timing,
                        const struct csv_table *table)
{
    json_auto_t *document = timing_json(timing, true);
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
}

static void add_list(struct output *output, struct run *run, const struct csv_table *table)
{
    AUTO(why) why = why_build(run);
    const bool is_peers = same_text(table->list, "peers");
    const bool shows_waiting = is_peers || same_text(table->list, "ranks");
    AUTO(balance) balance = shows_waiting ? balance_match(run) : NULL;
    const struct timing_options options = {.why = why, .balance = balance, .every_pair = is_peers};
    AUTO(timing) timing = timing_build(run, &options);
    g_auto(GStrv) columns = g_strsplit(table->columns, ",", -1);
    if (is_peers)
        add_pairs(output, columns, timing);
    else
        add_entries(output, columns, timing, table);
}

static void add_next_text(struct output *output, const char *text)
{
    add_text(g_string_append_c(output->text, ','), text);
}

static bool add_happening(const struct happening *happening, void *data)
{
    struct output *output = data;
    output_add_number(output, "", (uint64_t)happening->process->rank);
    add_next_text(output, happening->process->host->name);
    output_add_number(output, ",", happening->thread);
    add_next_text(output, ft_layer_name(happening->op->layer));
    add_next_text(output, happening->op->name);
    add_next_text(output, kind_id(happening->kind));
    output_add_number(output, ",", happening->start_ns);
    output_add_number(output, ",", happening->end_ns - happening->start_ns);
    output_add_number(output, ",", happening->bytes);
    add_next_text(output, happening->peer);
    add_next_text(output, happening->site ? site_locate(happening->site)->text : NULL);
    g_string_append(output->text, happening->failed ? ",true\r\n" : ",false\r\n");
    return output_drain(output);
}

void export_csv(struct output *output, struct run *run, const char *table)
{
    const struct csv_table *found = find_table(table);
    g_string_append_printf(output->text, "%s\r\n", found->columns);
    if (found->list) {
        add_list(output, run, found);
        return;
    }
    struct ranks gaps = {0};
    FOR_EACH_POINTER(const struct process, process, run->processes)
        history_visit(run, process, add_happening, output, &gaps);
    operations_note_gaps(run, &gaps);
}

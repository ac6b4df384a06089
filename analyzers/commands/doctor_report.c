/* What a job would get on each group of hosts that agree, and then the findings. */
#include "commands/doctor.h"

#include "commands/command.h"
#include "render/json.h"
#include "why/symptoms.h"

#include <unistd.h>

#define PROBE_NAME(name) #name,
static const char *const probes[] = {DOCTOR_PROBES(PROBE_NAME)};

/* One result of one probe, and the ranks that had it. */
struct result {
    const char *probe, *text;
    struct ranks ranks;
};

static void result_free(void *data)
{
    struct result *result = data;
    ranks_clear(&result->ranks);
    g_free(result);
}

static GPtrArray *results_of(const struct run *run)
{
    GPtrArray *results = g_ptr_array_new_with_free_func(result_free);
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        g_autoptr(GHashTable) by_text = g_hash_table_new(NULL, NULL);
        FOR_EACH_POINTER(const struct process, process, run->processes) {
            const char *text = process_detail(process, "doctor", probes[i], "value");
            struct result *result = g_hash_table_lookup(by_text, text);
            if (!result) {
                result = g_new(struct result, 1);
                *result = (struct result){probes[i], text ? text : "no answer: the probe hung or crashed"};
                g_hash_table_insert(by_text, (void *)text, result);
                g_ptr_array_add(results, result);
            }
            ranks_add(&result->ranks, process->rank);
        }
    }
    return results;
}

static void print_json(const struct why *why, const GPtrArray *results)
{
    json_t *offers = json_array();
    FOR_EACH_POINTER(const struct result, result, results)
        json_array_append_new(offers, json_pack("{ss ss ss}", "layer", result->probe, "result", result->text, "hosts",
                                                hosts_text(why->run, &result->ranks)));
    json_t *document = json_document(why->run);
    json_object_set_new(document, "probes", offers);
    json_object_set_new(document, "findings", why_findings_json(why));
    json_print(document);
}

static void add_results(struct page *page, const struct run *run, const GPtrArray *results)
{
    struct table *table = table_new("lwc");
    FOR_EACH_POINTER(const struct result, result, results) {
        const bool is_everywhere = ranks_count(&result->ranks) == run->processes->len;
        table_row(table, result->probe, result->text, is_everywhere ? "" : hosts_text(run, &result->ranks));
    }
    page_table(page, 2, table);
}

static void add_unexplained_errors(struct page *page, const struct why *why)
{
    bool any = false;
    page_gap(page);
    FOR_EACH_POINTER(const struct error, error, why->errors) {
        if (error->probing || !error->example)
            continue;
        if (!any)
            page_line(page, 0, STYLE_WARNING, "These failed, for no known cause:");
        page_line(page, 2, STYLE_PLAIN, "%s (%s)", call_describe(error->example), hosts_text(why->run, &error->ranks));
        any = true;
    }
    if (!any)
        page_line(page, 0, STYLE_GOOD, "No fault found.");
}

static void print_text(const struct why *why, const GPtrArray *results)
{
    const struct run *run = why->run;
    const struct host *first = run->hosts->pdata[0];
    AUTO(page) page = page_new(STDOUT_FILENO);
    page_line(page, 0, STYLE_STRONG, "What a job would get on %s",
              run->hosts->len > 1 ? format_plural(run->hosts->len, "host") : first->name);
    add_results(page, run, results);
    if ((guint)run->ranks > run->processes->len)
        page_line(page, 0, STYLE_WARNING,
                  "Only %u of %d ranks are in this report. To compare them all, give -o a folder that "
                  "their hosts share.",
                  run->processes->len, run->ranks);
    bool is_healthy = true;
    FOR_EACH_POINTER(const struct finding, finding, why->findings) {
        is_healthy &= finding->severity == SEVERITY_NOTE;
        page_gap(page);
        finding_text(why, finding, page);
    }
    if (is_healthy)
        add_unexplained_errors(page, why);
    command_print(page);
}

void doctor_print(const struct why *why, bool json)
{
    g_autoptr(GPtrArray) results = results_of(why->run);
    if (json)
        print_json(why, results);
    else
        print_text(why, results);
}

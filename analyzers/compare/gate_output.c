/* The gate's result as JSON, text, Markdown and JUnit XML. */
#include "compare/gate.h"
#include "render/json.h"

#include <math.h>

enum { MAX_CONTEXT = 12 };

static const char *const verdict_ids[] = {"pass", "inconclusive", "regressed"};
static const char *const side_ids[] = {"baseline", "candidate"};
static const char context_heading[] = "What else changed";
static const char shown_heading[] = "Too noisy to judge without a budget";

static const char *headline(const struct gate *gate)
{
    const enum gate_verdict verdict = gate_verdict(gate);
    guint count = 0;
    FOR_EACH(const struct change, change, gate->changes)
        count += change->verdict == verdict;
    return intern_printf("%s: %u of %s", verdict_ids[verdict], count, format_plural(gate->changes->len, "check"));
}

static const char *side_summary(const struct gate *gate, enum side side)
{
    const GPtrArray *launches = gate->sides.launches[side];
    const struct launch *newest = launches->pdata[launches->len - 1];
    if (launches->len == 1)
        return intern_printf("%s: %s (%s)", side_ids[side], newest->id, newest->job);
    return intern_printf("%s: %u launches, up to %s (%s)", side_ids[side], launches->len, newest->id, newest->job);
}

/* "+20.1% (+18.0% to +22.3%)" */
static const char *shift_text(const struct change *change)
{
    if (change->timed && isfinite(change->shift.high))
        return intern_printf("%s (%s to %s)", format_ratio(change->shift.ratio), format_ratio(change->shift.low),
                             format_ratio(change->shift.high));
    if (change->baseline.amount > 0 && change->baseline.amount != change->candidate.amount)
        return format_ratio(change->candidate.amount / change->baseline.amount);
    return "";
}

static const char *values_text(const struct change *change)
{
    const char *shift = shift_text(change);
    return intern_printf("%s -> %s%s%s", value_text(change->baseline), value_text(change->candidate),
                         *shift ? ", " : "", shift);
}

/* All that there is to say beside the figures; "" if nothing. */
static const char *explanation(const struct change *change)
{
    const char *detail = change->detail ? change->detail : "";
    const struct series *blame = change->blame;
    if (!blame || change->verdict != GATE_REGRESSED)
        return detail;
    const char *place = blame->inside ? intern_printf("inside %s", blame->inside->name)
                                      : intern_printf("at %s", site_locate(blame->site)->text);
    return intern_printf("Most of it is %s, size %s, %s.%s%s", blame->op->name, format_size_class(blame->size_class),
                         place, *detail ? " " : "", detail);
}

static json_t *finite_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *figures_json(const struct change *change)
{
    return json_pack("{ss so so}", "metric", change->metric, "baseline", value_json(change->baseline), "candidate",
                     value_json(change->candidate));
}

static json_t *change_json(const struct change *change)
{
    json_t *entry = figures_json(change);
    json_object_set_new(entry, "verdict", json_string(verdict_ids[change->verdict]));
    json_object_set_new(entry, "detail", json_string(explanation(change)));
    if (change->timed) {
        const struct shift *shift = &change->shift;
        json_object_update_new(entry,
                               json_pack("{so so so so}", "ratio", finite_json(shift->ratio), "low",
                                         finite_json(shift->low), "high", finite_json(shift->high), "launches_needed",
                                         shift->launches_needed ? json_integer(shift->launches_needed) : json_null()));
    }
    if (change->blame) {
        json_object_update_new(entry, json_pack("{ss ss ss}", "operation", change->blame->op->name, "size",
                                                format_size_class(change->blame->size_class), "site",
                                                site_locate(change->blame->site)->text));
    }
    return entry;
}

json_t *gate_json(const struct gate *gate)
{
    json_t *changes = json_array();
    json_t *shown = json_array();
    FOR_EACH(const struct change, change, gate->changes)
        json_array_append_new(changes, change_json(change));
    FOR_EACH(const struct change, change, gate->shown)
        json_array_append_new(shown, figures_json(change));
    json_t *document = json_document(NULL);
    json_object_update_new(document, json_pack("{ss so so so so}", "verdict", verdict_ids[gate_verdict(gate)],
                                               "changes", changes, "ungated", shown, "also_changed",
                                               differences_json(gate->context), "notes", json_strings(gate->notes)));
    for (enum side side = 0; side < SIDES; side++) {
        const GPtrArray *launches = gate->sides.launches[side];
        json_t *runs = json_array();
        for (guint i = 0; launches && i < launches->len; i++)
            json_array_append(runs, ((const struct launch *)launches->pdata[i])->run);
        json_object_set_new(document, side_ids[side], runs);
    }
    return document;
}

static GPtrArray *context_lines(const struct gate *gate)
{
    GPtrArray *lines = g_ptr_array_new();
    FOR_EACH(const struct difference, difference, gate->context)
        if (lines->len < MAX_CONTEXT)
            g_ptr_array_add(lines, (void *)difference_text(difference));
    if (gate->context->len > MAX_CONTEXT)
        g_ptr_array_add(lines,
                        (void *)intern_printf("and %u more: see fabtrace diff", gate->context->len - MAX_CONTEXT));
    return lines;
}

static void add_table(struct page *page, const char *heading, const GArray *changes)
{
    struct table *table = NULL;
    FOR_EACH(const struct change, change, changes) {
        if (change->verdict != GATE_PASS)
            continue;
        table = table ? table : table_new("wrrl");
        table_row(table, change->metric, value_text(change->baseline),
                  intern_printf("-> %s", value_text(change->candidate)), shift_text(change));
    }
    if (table) {
        page_gap(page);
        page_line(page, 0, STYLE_STRONG, "%s", heading);
        page_table(page, 2, table);
    }
}

void gate_text(const struct gate *gate, struct page *page)
{
    static const enum style styles[] = {STYLE_GOOD, STYLE_WARNING, STYLE_ERROR};
    page_line(page, 0, styles[gate_verdict(gate)], "%s", headline(gate));
    for (enum side side = 0; side < SIDES; side++)
        if (gate->sides.launches[side])
            page_line(page, 2, STYLE_FAINT, "%s", side_summary(gate, side));
    FOR_EACH_POINTER(const char, note, gate->notes)
        page_line(page, 2, STYLE_FAINT, "%s", note);

    FOR_EACH(const struct change, change, gate->changes) {
        if (change->verdict == GATE_PASS)
            continue;
        page_gap(page);
        page_line(page, 0, styles[change->verdict], "%s  %s: %s", verdict_ids[change->verdict], change->metric,
                  values_text(change));
        if (*explanation(change))
            page_line(page, 2, STYLE_PLAIN, "%s", explanation(change));
    }
    g_autoptr(GPtrArray) context = context_lines(gate);
    if (context->len) {
        page_gap(page);
        page_line(page, 0, STYLE_STRONG, context_heading);
    }
    FOR_EACH_POINTER(const char, line, context)
        page_line(page, 2, STYLE_PLAIN, "%s", line);
    add_table(page, "Passed", gate->changes);
    add_table(page, shown_heading, gate->shown);
}

/* Text from a trace must not become markup, a table's border or a mention. */
static const char *markdown(const char *text)
{
    g_autoptr(GString) escaped = g_string_new("");
    for (const char *at = text; *at; at++) {
        const bool inside_word = at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if (strchr("\\`*[]<|&~$", *at) || (*at == '_' && !inside_word))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *at);
        if (*at == '@' || *at == '#')
            g_string_append(escaped, "&#8203;");
    }
    return intern(escaped->str);
}

static void add_markdown_figures(GString *text, const struct change *change)
{
    g_string_append_printf(text, "| %s | %s | %s | %s |", markdown(change->metric),
                           markdown(value_text(change->baseline)), markdown(value_text(change->candidate)),
                           shift_text(change));
}

GString *gate_markdown(const struct gate *gate)
{
    GString *text = g_string_new("");
    g_string_append_printf(text, "### fabtrace check: %s\n\n", headline(gate));
    for (enum side side = 0; side < SIDES; side++)
        if (gate->sides.launches[side])
            g_string_append_printf(text, "- %s\n", markdown(side_summary(gate, side)));
    FOR_EACH_POINTER(const char, note, gate->notes)
        g_string_append_printf(text, "- %s\n", markdown(note));

    g_string_append(text, "\n| Metric | Baseline | Candidate | Change | Verdict | |\n|---|--:|--:|---|---|---|\n");
    FOR_EACH(const struct change, change, gate->changes) {
        const char *emphasis = change->verdict == GATE_PASS ? "" : "**";
        add_markdown_figures(text, change);
        g_string_append_printf(text, " %s%s%s | %s |\n", emphasis, verdict_ids[change->verdict], emphasis,
                               markdown(explanation(change)));
    }

    g_autoptr(GPtrArray) context = context_lines(gate);
    if (context->len)
        g_string_append_printf(text, "\n**%s**\n\n", context_heading);
    FOR_EACH_POINTER(const char, line, context)
        g_string_append_printf(text, "- %s\n", markdown(line));

    if (gate->shown->len)
        g_string_append_printf(text, "\n**%s**\n\n| Metric | Baseline | Candidate | Change |\n|---|--:|--:|---|\n",
                               shown_heading);
    FOR_EACH(const struct change, change, gate->shown) {
        add_markdown_figures(text, change);
        g_string_append_c(text, '\n');
    }
    return text;
}

G_GNUC_PRINTF(2, 3) static void add_xml(GString *xml, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(xml, escaped);
}

void gate_junit(const struct gate *gate, GString *xml)
{
    guint counts[G_N_ELEMENTS(verdict_ids)] = {0};
    FOR_EACH(const struct change, change, gate->changes)
        counts[change->verdict]++;
    g_autoptr(GPtrArray) context = context_lines(gate);

    g_string_append(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    add_xml(xml, "  <testsuite name=\"fabtrace check\" tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\">\n",
            gate->changes->len, counts[GATE_REGRESSED], counts[GATE_INCONCLUSIVE]);
    FOR_EACH(const struct change, change, gate->changes) {
        add_xml(xml, "    <testcase classname=\"fabtrace\" name=\"%s\">", change->metric);
        if (change->verdict == GATE_INCONCLUSIVE)
            add_xml(xml, "<skipped message=\"inconclusive: %s. %s\"/>", values_text(change), explanation(change));
        if (change->verdict == GATE_REGRESSED) {
            add_xml(xml, "<failure type=\"regressed\" message=\"%s\">%s", values_text(change), explanation(change));
            FOR_EACH_POINTER(const char, line, context)
                add_xml(xml, "\nAlso changed: %s", line);
            g_string_append(xml, "</failure>");
        }
        g_string_append(xml, "</testcase>\n");
    }
    add_xml(xml, "    <system-out>%s</system-out>\n  </testsuite>\n</testsuites>\n", side_summary(gate, CANDIDATE));
}

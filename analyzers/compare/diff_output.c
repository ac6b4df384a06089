#include "compare/diff.h"
#include "render/json.h"

#define ASPECT_ID(constant, id, heading) id,
#define ASPECT_HEADING(constant, id, heading) heading,
static const char *const aspect_ids[] = {ASPECTS(ASPECT_ID)};
static const char *const aspect_headings[] = {ASPECTS(ASPECT_HEADING)};

enum { MAX_ROWS = 8 };

const char *difference_text(const struct difference *difference)
{
    if (difference->aspect == ASPECT_FINDING && difference->b.type != VALUE_NONE)
        return intern_printf("%s: %s", difference->metric, difference->note);
    return intern_printf("%s: %s -> %s", difference->metric, value_text(difference->a), value_text(difference->b));
}

json_t *differences_json(const GArray *differences)
{
    json_t *list = json_array();
    FOR_EACH(const struct difference, difference, differences) {
        json_array_append_new(list, json_pack("{ss so so ss sb ss?}", "metric", difference->metric, "a",
                                              value_json(difference->a), "b", value_json(difference->b), "kind",
                                              aspect_ids[difference->aspect], "explains", difference->explains, "note",
                                              difference->note));
    }
    return list;
}

json_t *diff_json(const GArray *differences, const struct launch *a, const struct launch *b)
{
    json_t *document = json_document(NULL);
    json_object_set(document, "a", a->run);
    json_object_set(document, "b", b->run);
    json_object_set_new(document, "changes", differences_json(differences));
    return document;
}

static const char *heading_of(const struct difference *difference)
{
    static const char explanation[] = "What explains the rest";
    return difference->explains ? explanation : aspect_headings[difference->aspect];
}

static void add_traits(struct page *page, const struct difference *first, const struct difference *end)
{
    for (const struct difference *difference = first; difference < end; difference++) {
        const char *text = difference_text(difference);
        page_line(page, 2, STYLE_PLAIN, "%s", text);
        if (difference->note && !g_str_has_suffix(text, difference->note))
            page_line(page, 6, STYLE_FAINT, "%s", difference->note);
    }
}

static void add_amounts(struct page *page, const struct difference *first, const struct difference *end)
{
    struct table *table = table_new("wrrrc");
    for (const struct difference *row = first; row < end; row++) {
        const char *change = row->a.amount > 0 ? format_ratio(row->b.amount / row->a.amount) : "new";
        table_row(table, row->metric, value_text(row->a), intern_printf("-> %s", value_text(row->b)), change,
                  row->note ? row->note : "");
    }
    page_table(page, 2, table);
}

void diff_text(const GArray *differences, const struct launch *a, const struct launch *b, bool all, struct page *page)
{
    page_line(page, 0, STYLE_STRONG, "A  %s: %s, %s", a->id, a->job, outcome_name(a->outcome));
    page_line(page, 0, STYLE_STRONG, "B  %s: %s, %s", b->id, b->job, outcome_name(b->outcome));
    if (a->gap)
        page_line(page, 0, STYLE_WARNING, "In A, %s.", a->gap);
    if (b->gap)
        page_line(page, 0, STYLE_WARNING, "In B, %s.", b->gap);

    const struct difference *first = (const struct difference *)(const void *)differences->data;
    const struct difference *const last = differences->len ? first + differences->len : first;
    if (first == last || first->aspect >= ASPECT_PHASE) {
        page_gap(page);
        page_line(page, 0, STYLE_GOOD, "Same fabric, libraries, settings, host facts and errors.");
    }
    for (const struct difference *end = first; first < last; first = end) {
        while (end < last && heading_of(end) == heading_of(first))
            end++;
        const struct difference *shown = all || end - first <= MAX_ROWS + 1 ? end : first + MAX_ROWS;
        page_gap(page);
        page_line(page, 0, first->aspect == ASPECT_RUN ? STYLE_WARNING : STYLE_STRONG, "%s", heading_of(first));
        (first->aspect >= ASPECT_PHASE ? add_amounts : add_traits)(page, first, shown);
        if (shown < end)
            page_line(page, 2, STYLE_FAINT, "and %td more (--all shows them)", end - shown);
    }
    if (differences->len && last[-1].aspect >= ASPECT_PHASE) {
        page_gap(page);
        page_line(page, 0, STYLE_FAINT,
                  "Times are sums over ranks, from one launch a side. `fabtrace check` tells a change from noise.");
    }
}

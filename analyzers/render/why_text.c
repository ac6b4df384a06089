#include "why/why.h"

/* How much of each list a length of answer has room for. */
static const struct room {
    guint paths, unfinished, findings, evidence, why_nots, errors, frames, candidates;
} rooms[] = {
    [WHY_VERDICT] = {.paths = 3, .unfinished = 1, .findings = 1},
    [WHY_SCREEN] = {.paths = 4,
                    .unfinished = 4,
                    .findings = 3,
                    .evidence = 5,
                    .why_nots = 5,
                    .errors = 2,
                    .frames = 2,
                    .candidates = 5},
    [WHY_EVERYTHING] = {G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT},
};

struct answer {
    const struct why *why;
    struct page *page;
    const struct room *room;
    bool everything;
    guint left_out;
};

/* Whether entry `index` of a list fits. */
static bool fits(struct answer *answer, guint index, guint room)
{
    answer->left_out += index >= room;
    return index < room;
}

static bool is_everyone(const struct run *run, const struct ranks *ranks)
{
    return ranks_count(ranks) >= run->processes->len;
}

/* "ranks 32-63 (node2)", or "all ranks". */
static const char *who(const struct run *run, const struct ranks *ranks)
{
    enum { LONGEST_HOST_LIST = 40 };
    if (is_everyone(run, ranks) && run->processes->len > 1)
        return "all ranks";
    const char *hosts = run->hosts->len > 1 ? hosts_text(run, ranks) : "";
    if (!*hosts)
        return ranks_phrase(ranks);
    const char *cut = strlen(hosts) > LONGEST_HOST_LIST ? strchr(hosts + LONGEST_HOST_LIST / 2, ',') : NULL;
    return intern_printf("%s (%.*s%s)", ranks_phrase(ranks), (int)(cut ? (size_t)(cut - hosts) : strlen(hosts)), hosts,
                         cut ? ",..." : "");
}

static const char *with_ranks_unless_all(const struct run *run, const char *text, const struct ranks *ranks)
{
    return is_everyone(run, ranks) ? text : intern_printf("%s [%s]", text, who(run, ranks));
}

static const char *stack_text(const struct path *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH_POINTER(const char, label, path->stack)
        g_string_append_printf(text, "%s%s", text->len ? " > " : "", label);
    if (path->inferred)
        g_string_append(text, " (inferred)");
    return intern(text->str);
}

static void add_paths(struct answer *answer)
{
    static const char *const decisions[] = {[DECIDED_UNKNOWN] = "",
                                            [DECIDED_SETTING] = "By a setting: ",
                                            [DECIDED_PRIORITY] = "By priority: ",
                                            [DECIDED_FALLBACK] = "As a fallback: ",
                                            [DECIDED_ONLY_OPTION] = "The only option: "};
    const struct why *why = answer->why;
    page_gap(answer->page);
    if (!why->paths->len)
        page_line(answer->page, 0, STYLE_PLAIN, "No traffic between processes was recorded.");
    struct table *table = table_new("llrw");
    for (guint i = 0; i < why->paths->len && fits(answer, i, answer->room->paths); i++) {
        const struct path *path = why->paths->pdata[i];
        table_row(table, path->scope == SCOPE_BETWEEN_HOSTS ? "Between hosts" : "Within a host",
                  path->device ? intern_printf("%s on %s", fabric_title(path->fabric), path->device)
                               : fabric_title(path->fabric),
                  path->bytes_known ? format_bytes((double)path->bytes) : "",
                  with_ranks_unless_all(why->run, stack_text(path), &path->ranks));
        const struct path *next = i + 1 < MIN(why->paths->len, answer->room->paths) ? why->paths->pdata[i + 1] : NULL;
        if (*path->reason && !(next && next->reason == path->reason))
            table_row(table, "", "", "", intern_printf("%s%s", decisions[path->decided_by], path->reason));
    }
    page_table(answer->page, 0, table);
}

static void add_unfinished(struct answer *answer)
{
    const GPtrArray *list = answer->why->unfinished;
    if (!list->len)
        return;
    page_gap(answer->page);
    page_line(answer->page, 0, STYLE_ERROR, "%s",
              answer->why->run->outcome == OUTCOME_RUNNING ? "Where the ranks are" : "Where the ranks stopped");
    for (guint i = 0; i < list->len && fits(answer, i, answer->room->unfinished); i++) {
        const struct unfinished *unfinished = list->pdata[i];
        page_line(answer->page, 2, unfinished->culprit ? STYLE_STRONG : STYLE_PLAIN, "%s", unfinished->summary);
    }
}

/* Nobody asks "Why not TCP?". */
static bool is_fast(enum fabric fabric)
{
    return fabric != FABRIC_OTHER && !is_ip_fabric(fabric) && fabric != FABRIC_SELF;
}

static void add_finding(struct answer *answer, const struct finding *finding)
{
    static const enum style styles[] = {STYLE_ERROR, STYLE_WARNING, STYLE_STRONG};
    const int indent = finding->follows_from ? 2 : 0;
    const char *question = finding->follows_from    ? "As a result:"
                           : is_fast(finding->lost) ? intern_printf("Why not %s?", fabric_title(finding->lost))
                                                    : intern_printf("%s.", cause_title(finding->cause));
    page_line(answer->page, indent, styles[finding->severity], "%s  %s %s, %s, %s", question, cause_id(finding->cause),
              severity_id(finding->severity), finding->confidence == CONFIRMED ? "confirmed" : "suspected",
              who(answer->why->run, &finding->ranks));
    page_line(answer->page, indent + 2, STYLE_PLAIN, "%s", finding->summary);
    if (finding->follows_from && !answer->everything)
        return;
    for (guint i = 0; i < finding->evidence->len && fits(answer, i, answer->room->evidence); i++)
        page_line(answer->page, indent + 4, STYLE_PLAIN, "%s", (const char *)finding->evidence->pdata[i]);
    if (*finding->fix)
        page_line(answer->page, indent + 2, STYLE_GOOD, "Fix: %s", finding->fix);
}

void finding_text(const struct why *why, const struct finding *finding, struct page *page)
{
    add_finding(&(struct answer){why, page, &rooms[WHY_EVERYTHING], true, 0}, finding);
}

/* Returns the fabrics whose absence those that were shown explain. */
static unsigned add_findings(struct answer *answer)
{
    unsigned explained = 0;
    guint shown = 0;
    FOR_EACH_POINTER(const struct finding, finding, answer->why->findings) {
        if ((finding->unnoticed && !answer->everything) ||
            (!answer->room->evidence && finding->severity == SEVERITY_NOTE) ||
            !fits(answer, shown++, answer->room->findings))
            continue;
        if (!finding->follows_from)
            page_gap(answer->page);
        add_finding(answer, finding);
        explained |= finding->follows_from ? 0 : 1U << finding->lost;
    }
    return explained;
}

static void add_why_nots(struct answer *answer, unsigned explained)
{
    struct table *table = table_new("lw");
    guint shown = 0;
    FOR_EACH_POINTER(const struct why_not, why_not, answer->why->why_nots) {
        if ((answer->everything || !(explained & 1U << why_not->fabric)) &&
            fits(answer, shown++, answer->room->why_nots))
            table_row(table, intern_printf("Why not %s?", fabric_title(why_not->fabric)),
                      with_ranks_unless_all(answer->why->run, why_not->reason, &why_not->ranks));
    }
    page_gap(answer->page);
    page_table(answer->page, 0, table);
}

/* On a screen: the innermost frames, and the first that is the program's own. */
static void add_stack(struct answer *answer, const struct site *const *stack)
{
    const struct process *first = answer->why->run->processes->pdata[0];
    bool seen_program = false;
    for (guint i = 0; stack[i]; i++) {
        const bool in_program = stack[i]->module->path == first->identity.executable;
        if (i < answer->room->frames || (in_program && !seen_program))
            page_line(answer->page, 6, STYLE_FAINT, "%s %s", i ? "from" : "  at", site_locate(stack[i])->text);
        seen_program |= in_program;
    }
}

static void add_error(struct answer *answer, const struct error *error, bool with_stack)
{
    const struct call *example = error->example;
    page_line(answer->page, 2, STYLE_PLAIN, "%s; %s, %s%s",
              example ? call_describe(example) : intern_printf("%s failed with %s", error->op->name, error->name),
              error->count == 1 ? "once" : format_plural(error->count, "time"), who(answer->why->run, &error->ranks),
              error->probing ? " (normal probing)" : "");
    if (with_stack && example && example->stack)
        add_stack(answer, example->stack);
}

static void add_errors(struct answer *answer)
{
    guint shown = 0;
    FOR_EACH_POINTER(const struct error, error, answer->why->errors) {
        if (!fits(answer, shown, error->probing && !answer->everything ? 0 : answer->room->errors))
            continue;
        if (!shown) {
            page_gap(answer->page);
            page_line(answer->page, 0, STYLE_STRONG, "What failed, earliest first");
        }
        add_error(answer, error, answer->everything || !shown);
        shown++;
    }
}

static bool lost_alike(const struct candidate *a, const struct candidate *b)
{
    return a->layer == b->layer && a->verdict == b->verdict && a->reason == b->reason &&
           ranks_first(&a->ranks) == ranks_first(&b->ranks) && ranks_count(&a->ranks) == ranks_count(&b->ranks);
}

/* The names of those that lost as `leader` did, which then count as `listed`. */
static const char *names_like(const GPtrArray *candidates, const struct candidate *leader, GHashTable *listed)
{
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH_POINTER(const struct candidate, candidate, candidates) {
        if (lost_alike(candidate, leader) && g_hash_table_add(listed, (void *)candidate))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", candidate->name);
    }
    return intern(names->str);
}

static void add_candidates(struct answer *answer)
{
    static const enum verdict by_interest[] = {VERDICT_CHOSEN,    VERDICT_REJECTED, VERDICT_EXCLUDED,
                                               VERDICT_OUTRANKED, VERDICT_ABSENT,   VERDICT_UNKNOWN};
    const GPtrArray *candidates = answer->why->candidates;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    struct table *table = table_new("lwlw");
    guint shown = 0;
    for (size_t i = answer->everything ? 0 : 1; i < G_N_ELEMENTS(by_interest); i++) {
        FOR_EACH_POINTER(const struct candidate, candidate, candidates) {
            if (candidate->verdict != by_interest[i] || g_hash_table_contains(listed, candidate) ||
                !fits(answer, shown++, answer->room->candidates))
                continue;
            table_row(table, ft_layer_name(candidate->layer),
                      answer->everything ? candidate->name : names_like(candidates, candidate, listed),
                      verdict_id(candidate->verdict),
                      with_ranks_unless_all(answer->why->run, candidate->reason, &candidate->ranks));
        }
    }
    if (shown) {
        page_gap(answer->page);
        page_line(answer->page, 0, STYLE_STRONG, answer->everything ? "What was on offer" : "What else was on offer");
    }
    page_table(answer->page, 2, table);
}

void why_text(const struct why *why, struct page *page, enum why_length length)
{
    struct answer answer = {why, page, &rooms[length], length == WHY_EVERYTHING, 0};
    page_run_heading(page, why->run);
    add_paths(&answer);
    /* A fault explains why ranks stopped; without one, where they stopped is the news. */
    const struct finding *worst = why->findings->len ? why->findings->pdata[0] : NULL;
    const bool has_fault = worst && worst->severity == SEVERITY_ERROR;
    if (!has_fault)
        add_unfinished(&answer);
    const unsigned explained = add_findings(&answer);
    if (length == WHY_VERDICT)
        return;
    if (has_fault)
        add_unfinished(&answer);
    add_why_nots(&answer, explained);
    add_errors(&answer);
    if (has_fault && !answer.everything)
        answer.left_out += why->candidates->len;
    else
        add_candidates(&answer);
    if (answer.left_out) {
        page_gap(page);
        page_line(page, 0, STYLE_FAINT, "`fabtrace why --all` shows the rest.");
    }
}

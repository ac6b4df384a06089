/* The checks that one launch can fail: its outcome, fabric, errors and findings. */
#include "compare/gate.h"

static const char *among(const struct launch *launch, guint count, const GPtrArray *launches)
{
    if (launches->len == 1)
        return "";
    return intern_printf(" In %u of %u launches, such as %s.", count, launches->len, launch->id);
}

/* Joins a sentence, which may be NULL or lack its full stop, and more text that starts with a space. */
static const char *detail_of(const char *sentence, const char *more)
{
    if (!sentence || !*sentence)
        return *more ? more + 1 : NULL;
    return intern_printf("%s%s%s", sentence, strchr(".?!", sentence[strlen(sentence) - 1]) ? "" : ".", more);
}

void gate_check_completeness(struct gate *gate)
{
    const GPtrArray *launches = gate->sides.launches[CANDIDATE];
    const struct launch *stopped = NULL;
    const struct launch *partial = NULL;
    guint stops = 0;
    guint gaps = 0;
    FOR_EACH_POINTER(const struct launch, launch, launches) {
        if (launch->outcome != OUTCOME_FINISHED && stops++ == 0)
            stopped = launch;
        if (launch->gap && gaps++ == 0)
            partial = launch;
    }
    gate_add(gate, &(struct change){
                       .metric = "outcome",
                       .baseline = text_value(outcome_name(OUTCOME_FINISHED)),
                       .candidate = text_value(outcome_name(stopped ? stopped->outcome : OUTCOME_FINISHED)),
                       .verdict = stopped ? GATE_REGRESSED : GATE_PASS,
                       .detail = stopped ? detail_of(stopped->ending, among(stopped, stops, launches)) : NULL,
                   });
    if (partial) {
        gate_add(gate, &(struct change){
                           .metric = "ranks traced",
                           .baseline = text_value("all"),
                           .candidate = text_value("some"),
                           .verdict = GATE_INCONCLUSIVE,
                           .detail = intern_printf("Incomplete: %s.%s", partial->gap, among(partial, gaps, launches)),
                       });
    }
}

static bool find_fabric(const char *name, enum fabric *found)
{
    for (*found = FABRIC_OTHER + 1; *found < FABRIC_COUNT; (*found)++)
        if (*found != FABRIC_SELF && g_ascii_strcasecmp(name, fabric_id(*found)) == 0)
            return true;
    return false;
}

bool fabrics_parse(const char *text, unsigned *fabrics, GError **error)
{
    const unsigned all = (FABRIC_BIT(FABRIC_COUNT) - 1) & ~FABRIC_BIT(FABRIC_OTHER) & ~FABRIC_BIT(FABRIC_SELF);
    g_auto(GStrv) names = g_strsplit_set(text, ", \t", -1);
    *fabrics = 0;
    for (char **name = names; *name; name++) {
        enum fabric fabric;
        if (find_fabric(*name, &fabric))
            *fabrics |= FABRIC_BIT(fabric);
        else if (**name)
            return fail(error, "there is no fabric '%s': choose from %s", intern(*name), fabrics_text(all));
    }
    return *fabrics || fail(error, "no fabric is named: choose from %s", fabrics_text(all));
}

/* What the launch's own diagnosis says about the first of `fabrics`. */
static const char *reason_for(const struct launch *launch, enum scope scope, unsigned fabrics)
{
    const char *reason = fabrics ? launch->fabric_reasons[scope][g_bit_nth_lsf(fabrics, -1)] : NULL;
    return reason ? intern_printf("Chosen because: %s", reason) : NULL;
}

static const char *findings_of(const struct launch *launch)
{
    g_autoptr(GString) text = g_string_new("");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct trait *finding = launch_trait(launch, intern_printf("finding %s", cause_id(cause)));
        if (finding && finding->is_cause)
            g_string_append_printf(text, " %s: %s", cause_id(cause), detail_of(finding->note, ""));
    }
    return intern(text->str);
}

static const char unknown_path[] = "The trace does not show which fabric carried the traffic; see `fabtrace why`.";

static struct change judge_expectation(const struct launch *launch, unsigned expected)
{
    const enum scope scope = launch->hosts > 1 ? SCOPE_BETWEEN_HOSTS : SCOPE_WITHIN_HOST;
    /* A client whose server was not traced has one host, and yet traffic between hosts. */
    const enum scope judged = launch->fabrics[SCOPE_BETWEEN_HOSTS] ? SCOPE_BETWEEN_HOSTS : scope;
    const unsigned used = launch->fabrics[judged];
    const unsigned unexpected = used & ~expected & ~FABRIC_BIT(FABRIC_OTHER);
    struct change change = {
        .metric = intern_printf("expected %s", fabric_metric(judged)),
        .baseline = text_value(fabrics_text(expected)),
        .candidate = text_value(fabrics_text(used)),
    };
    if (unexpected) {
        change.verdict = GATE_REGRESSED;
        change.detail = detail_of(reason_for(launch, judged, unexpected), findings_of(launch));
    } else if (!used || (used & FABRIC_BIT(FABRIC_OTHER))) {
        change.verdict = GATE_INCONCLUSIVE;
        change.detail = unknown_path;
    }
    return change;
}

/* The first of the worst verdicts among launches. Zeroed is empty. */
struct worst {
    struct change change;
    const struct launch *launch;
    guint count;
};

static void keep_worst(struct worst *worst, const struct change *change, const struct launch *launch)
{
    if (!worst->launch || change->verdict > worst->change.verdict)
        *worst = (struct worst){*change, launch, 0};
    worst->count += change->verdict == worst->change.verdict;
}

static void add_worst(struct gate *gate, struct worst *worst, const GPtrArray *launches)
{
    if (worst->change.verdict != GATE_PASS)
        worst->change.detail = detail_of(worst->change.detail, among(worst->launch, worst->count, launches));
    gate_add(gate, &worst->change);
}

void gate_expect_fabrics(struct gate *gate, unsigned expected)
{
    const GPtrArray *launches = gate->sides.launches[CANDIDATE];
    struct worst worst = {0};
    FOR_EACH_POINTER(const struct launch, launch, launches) {
        const struct change change = judge_expectation(launch, expected);
        keep_worst(&worst, &change, launch);
    }
    add_worst(gate, &worst, launches);
}

/* The changes that the two diagnoses hold responsible, as sentences that each start with a space. */
static const char *causes_of_change(const struct launch *before, const struct launch *after)
{
    enum { MAX_CAUSES = 4 };
    g_autoptr(GArray) differences = diff_traits(before, after);
    g_autoptr(GString) text = g_string_new("");
    int causes = 0;
    FOR_EACH(const struct difference, difference, differences)
        if (difference->explains && causes++ < MAX_CAUSES)
            g_string_append_printf(text, " Cause: %s", detail_of(difference_text(difference), ""));
    return intern(text->str);
}

static struct change judge_fabric(const GPtrArray *baselines, const struct launch *launch, enum scope scope)
{
    const unsigned used = launch->fabrics[scope];
    const struct launch *reference = baselines->pdata[0];
    FOR_EACH_POINTER(const struct launch, baseline, baselines)
        if (reference->fabrics[scope] != used)
            reference = baseline;
    const unsigned before = reference->fabrics[scope];
    struct change change = {
        .metric = fabric_metric(scope),
        .baseline = text_value(fabrics_text(before)),
        .candidate = text_value(fabrics_text(used)),
    };
    const bool unknown = (used | before) & FABRIC_BIT(FABRIC_OTHER);
    const bool added = used & ~before & ~FABRIC_BIT(FABRIC_OTHER);
    if (used == before && !unknown)
        return change;
    if (!used || !before) {
        change.verdict = GATE_INCONCLUSIVE;
        change.detail = "Only one side has such traffic.";
    } else if (unknown && (!added || (before & FABRIC_BIT(FABRIC_OTHER)))) {
        change.verdict = GATE_INCONCLUSIVE;
        change.detail = unknown_path;
    } else {
        change.verdict = GATE_REGRESSED;
        change.detail = reason_for(launch, scope, added ? used & ~before : used);
    }
    return change;
}

static void compare_fabrics(struct gate *gate, const struct sides *job, enum scope scope)
{
    const GPtrArray *baselines = job->launches[BASELINE];
    struct worst worst = {0};
    FOR_EACH_POINTER(const struct launch, launch, job->launches[CANDIDATE]) {
        const struct change change = judge_fabric(baselines, launch, scope);
        keep_worst(&worst, &change, launch);
    }
    if (worst.change.verdict == GATE_REGRESSED)
        worst.change.detail =
            detail_of(worst.change.detail, causes_of_change(baselines->pdata[baselines->len - 1], worst.launch));
    if (worst.change.baseline.type != VALUE_NONE || worst.change.candidate.type != VALUE_NONE)
        add_worst(gate, &worst, job->launches[CANDIDATE]);
}

static bool is_alarm(const struct trait *trait)
{
    return trait->aspect == ASPECT_ERROR ||
           (trait->aspect == ASPECT_FINDING && same_text(trait->value, severity_id(SEVERITY_ERROR)));
}

/* Adds a launch's errors and error-level findings that are not yet known to `fresh`, which may be NULL. */
static void find_alarms(const struct launch *launch, GHashTable *known, GPtrArray *fresh)
{
    g_autoptr(GList) traits = g_hash_table_get_values(launch->traits);
    for (const GList *item = traits; item; item = item->next) {
        const struct trait *trait = item->data;
        if (is_alarm(trait) && g_hash_table_add(known, (void *)trait->name) && fresh)
            g_ptr_array_add(fresh, item->data);
    }
}

static int findings_first(const void *left, const void *right)
{
    const struct trait *a = *(const struct trait *const *)left;
    const struct trait *b = *(const struct trait *const *)right;
    return a->aspect != b->aspect ? COMPARE(a->aspect, b->aspect) : strcmp(a->name, b->name);
}

static void compare_alarms(struct gate *gate, const struct sides *job)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    FOR_EACH_POINTER(const struct launch, launch, job->launches[BASELINE])
        find_alarms(launch, known, NULL);
    FOR_EACH_POINTER(const struct launch, launch, job->launches[CANDIDATE])
        find_alarms(launch, known, fresh);
    g_ptr_array_sort(fresh, findings_first);
    FOR_EACH_POINTER(const struct trait, alarm, fresh) {
        gate_add(gate, &(struct change){.metric = alarm->name,
                                        .candidate = text_value(alarm->value),
                                        .verdict = GATE_REGRESSED,
                                        .detail = detail_of(alarm->note, "")});
    }
    if (fresh->len == 0) {
        const struct value zero = amount_value(VALUE_COUNT, 0);
        gate_add(gate, &(struct change){.metric = "new errors", .baseline = zero, .candidate = zero});
    }
}

void gate_compare_facts(struct gate *gate, const struct sides *job)
{
    compare_fabrics(gate, job, SCOPE_BETWEEN_HOSTS);
    compare_fabrics(gate, job, SCOPE_WITHIN_HOST);
    compare_alarms(gate, job);
}

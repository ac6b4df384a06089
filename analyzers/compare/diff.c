#include "compare/diff.h"

#include "compare/call_sites.h"

#include <math.h>

/* With one launch a side, only a large change in a time that matters is worth a line. */
static const double notable_ratio = 1.1;
static const double notable_share = 0.02;

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static bool has_word(const char *sentence, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = sentence; length && (at = strstr(at, word)); at++)
        if ((at == sentence || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return true;
    return false;
}

/* The sentences that only one of the two diagnoses has, a line each. */
static char *changed_reasons(const struct launch *a, const struct launch *b)
{
    enum { MAX_BYTES = 1 << 18 };
    const struct launch *const launches[] = {b, a};
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
        g_autoptr(GList) reasons = g_hash_table_get_keys(launches[i]->reasons);
        for (const GList *reason = reasons; reason && text->len < MAX_BYTES; reason = reason->next)
            if (!g_hash_table_contains(launches[1 - i]->reasons, reason->data))
                g_string_append_printf(text, "%s\n", (const char *)reason->data);
    }
    return g_string_free(text, false);
}

static bool is_mentioned(const struct trait *trait, const char *reasons)
{
    static const char parameter_prefix[] = "OMPI_MCA_";
    if (!trait->subject)
        return false;
    if (trait->aspect == ASPECT_SETTING && g_str_has_prefix(trait->subject, parameter_prefix)) {
        g_autofree char *as_in_a_file = g_strconcat(trait->subject + strlen(parameter_prefix), " = ", NULL);
        if (strstr(reasons, as_in_a_file))
            return true;
    }
    return has_word(reasons, trait->subject);
}

static const struct trait *either_trait(const struct launch *a, const struct launch *b, const char *name)
{
    return launch_trait(b, name) ? launch_trait(b, name) : launch_trait(a, name);
}

static bool is_effect(const struct trait *trait)
{
    return trait->is_cause || trait->aspect == ASPECT_OUTCOME || trait->aspect == ASPECT_FABRIC ||
           trait->aspect == ASPECT_PROVIDER || trait->aspect == ASPECT_ERROR;
}

/*
 * A library that only one launch loaded is as likely an effect of the change of fabric as its cause. A setting that a
 * diagnosis names outweighs any other fact that it mentions.
 */
static void find_explanations(GArray *differences, const struct launch *a, const struct launch *b)
{
    bool has_effect = false;
    FOR_EACH(const struct difference, difference, differences)
        has_effect |= is_effect(either_trait(a, b, difference->metric));
    if (!has_effect)
        return;

    g_autofree char *reasons = changed_reasons(a, b);
    bool by_setting = false;
    FOR_EACH(struct difference, difference, differences) {
        const bool loaded_by_one = g_str_has_prefix(difference->metric, "library ") &&
                                   (difference->a.type == VALUE_NONE || difference->b.type == VALUE_NONE);
        difference->explains = !loaded_by_one && is_mentioned(either_trait(a, b, difference->metric), reasons);
        by_setting |= difference->explains && difference->aspect == ASPECT_SETTING;
    }
    FOR_EACH(struct difference, difference, differences) {
        if (by_setting && difference->aspect != ASPECT_SETTING)
            difference->explains = false;
        if (difference->aspect == ASPECT_FINDING && difference->b.type != VALUE_NONE)
            difference->explains = launch_trait(b, difference->metric)->is_cause;
    }
}

/* A finding explains the fabric, but is itself explained by the setting or fact that it names. */
static int precedence(const struct difference *difference)
{
    if (difference->aspect == ASPECT_RUN)
        return 0;
    if (difference->explains)
        return difference->aspect == ASPECT_FINDING ? 2 : 1;
    return 3;
}

static int compare_differences(const void *left, const void *right)
{
    const struct difference *a = left;
    const struct difference *b = right;
    if (precedence(a) != precedence(b))
        return COMPARE(precedence(a), precedence(b));
    return a->aspect != b->aspect ? COMPARE(a->aspect, b->aspect) : strcmp(a->metric, b->metric);
}

/* A library that came or went is one change, told by its path; an unknown binary is none. */
static bool goes_without_saying(const struct trait *lone)
{
    if (g_str_has_prefix(lone->name, "library "))
        return !g_str_has_suffix(lone->name, " path");
    return lone->aspect == ASPECT_RUN;
}

/* `trait` is `after`, or `before` if there is none. */
static void compare_trait(GArray *differences, const struct trait *trait, const struct trait *before,
                          const struct trait *after)
{
    if (before && after ? same_text(before->value, after->value) : goes_without_saying(trait))
        return;
    const struct difference difference = {
        .aspect = trait->aspect,
        .metric = trait->name,
        .a = text_value(before ? before->value : NULL),
        .b = text_value(after ? after->value : NULL),
        .note = trait->note,
    };
    g_array_append_val(differences, difference);
}

GArray *diff_traits(const struct launch *a, const struct launch *b)
{
    GArray *differences = g_array_new(false, false, sizeof(struct difference));
    g_autoptr(GList) traits_of_a = g_hash_table_get_values(a->traits);
    g_autoptr(GList) traits_of_b = g_hash_table_get_values(b->traits);
    for (const GList *item = traits_of_b; item; item = item->next) {
        const struct trait *trait = item->data;
        compare_trait(differences, trait, launch_trait(a, trait->name), trait);
    }
    for (const GList *item = traits_of_a; item; item = item->next) {
        const struct trait *trait = item->data;
        if (!launch_trait(b, trait->name))
            compare_trait(differences, trait, trait, NULL);
    }
    find_explanations(differences, a, b);
    g_array_sort(differences, compare_differences);
    return differences;
}

static double measured(const struct account *account, enum side side, enum measure measure)
{
    return tally_measure(&account->tallies[side][0], measure);
}

static int compare_by_change(const void *left, const void *right)
{
    const struct account *a = *(const struct account *const *)left;
    const struct account *b = *(const struct account *const *)right;
    return COMPARE(fabs(measured(b, CANDIDATE, MEASURE_TOTAL) - measured(b, BASELINE, MEASURE_TOTAL)),
                   fabs(measured(a, CANDIDATE, MEASURE_TOTAL) - measured(a, BASELINE, MEASURE_TOTAL)));
}

static bool is_notable(double a, double b, double least_change)
{
    return fabs(a - b) > least_change && fmax(a, b) >= fmin(a, b) * notable_ratio;
}

static void add_amounts(GArray *differences, enum aspect aspect, const struct account *account, enum measure measure)
{
    struct difference difference = {
        .aspect = aspect,
        .metric = intern_printf("%s %s", account->name, measure_name(measure)),
        .a = amount_value(measure_type(measure), measured(account, BASELINE, measure)),
        .b = amount_value(measure_type(measure), measured(account, CANDIDATE, measure)),
    };
    const struct series *grown = aspect == ASPECT_SITE ? account_main_growth(account, measure, name_by_location) : NULL;
    difference.note = grown ? site_locate(grown->site)->text : NULL;
    g_array_append_val(differences, difference);
}

/* How often a program polls, and what a library does to serve it, differ on every launch. */
static bool has_steady_count(const struct account *account)
{
    const GPtrArray *members = account->members[account->members[BASELINE]->len ? BASELINE : CANDIDATE];
    const struct series *series = members->pdata[0];
    return series_is_communication(series) && series->op->role != FT_ROLE_POLL && series->op->role != FT_ROLE_WAIT;
}

static void add_accounts(GArray *differences, enum aspect aspect, GPtrArray *accounts, double least_change)
{
    static const enum measure exact[] = {MEASURE_COUNT, MEASURE_BYTES};
    g_ptr_array_sort(accounts, compare_by_change);
    FOR_EACH_POINTER(const struct account, account, accounts) {
        if (is_notable(measured(account, BASELINE, MEASURE_TOTAL), measured(account, CANDIDATE, MEASURE_TOTAL),
                       least_change))
            add_amounts(differences, aspect, account, MEASURE_TOTAL);
        for (size_t i = 0; aspect == ASPECT_OPERATION && has_steady_count(account) && i < G_N_ELEMENTS(exact); i++)
            if (measured(account, BASELINE, exact[i]) != measured(account, CANDIDATE, exact[i]))
                add_amounts(differences, aspect, account, exact[i]);
    }
}

static const char *operation_of_program(const struct series *series, enum side side, const void *data)
{
    const bool wanted = series_is_communication(series) || (series->kind == FT_KIND_COMPLETION && !series->inside);
    return wanted ? name_by_operation(series, side, data) : NULL;
}

static const char *size_of_program(const struct series *series, enum side side, const void *data)
{
    return series->bytes && operation_of_program(series, side, data) ? name_by_size(series, side, data) : NULL;
}

void diff_add_times(GArray *differences, const struct launch *a, const struct launch *b)
{
    g_autoptr(GPtrArray) only_a = g_ptr_array_new();
    g_autoptr(GPtrArray) only_b = g_ptr_array_new();
    g_ptr_array_add(only_a, (void *)a);
    g_ptr_array_add(only_b, (void *)b);
    const struct sides sides = {{only_a, only_b}};
    AUTO(call_sites) matched = call_sites_match(&sides);
    g_autoptr(GPtrArray) phases = accounts_by(&sides, name_by_phase, NULL);
    g_autoptr(GPtrArray) operations = accounts_by(&sides, operation_of_program, NULL);
    g_autoptr(GPtrArray) sizes = accounts_by(&sides, size_of_program, NULL);
    g_autoptr(GPtrArray) sites = accounts_by(&sides, name_by_call_site, matched);

    double least_change = 0;
    FOR_EACH_POINTER(const struct account, phase, phases) {
        if (same_text(phase->name, PHASE_COMMUNICATION))
            least_change = notable_share *
                           fmax(measured(phase, BASELINE, MEASURE_TOTAL), measured(phase, CANDIDATE, MEASURE_TOTAL));
    }
    add_accounts(differences, ASPECT_PHASE, phases, least_change);
    add_accounts(differences, ASPECT_OPERATION, operations, least_change);
    add_accounts(differences, ASPECT_SIZE, sizes, least_change);
    add_accounts(differences, ASPECT_SITE, sites, least_change);
}

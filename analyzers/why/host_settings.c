#include "why/host.h"

#include <string.h>

enum { LONGEST_WORD = 64, SHORT_WORD = 6 };

enum strength { FROM_FILE, FROM_ENVIRONMENT, FROM_LIBRARY, FROM_OVERRIDING_FILE };

static enum strength strength_of(const struct setting *setting)
{
    if (setting_is_from_file(setting))
        return setting->overrides ? FROM_OVERRIDING_FILE : FROM_FILE;
    return same_text(setting->origin, "runtime") ? FROM_LIBRARY : FROM_ENVIRONMENT;
}

/* Open MPI 5's launcher copies the parameter files into the ranks' environment. */
static bool is_copy_of(const struct process *process, const struct setting *setting, const struct setting *original)
{
    return original && strength_of(setting) == FROM_ENVIRONMENT && setting->value == original->value &&
           process_fact(process, "setting", "PRTE_LAUNCHED");
}

/* Of equally strong origins, the later recorded wins. */
static const struct setting *strongest(const struct process *process, const char *name, bool counts_libraries)
{
    const struct setting *best = NULL;
    const struct setting *best_in_file = NULL;
    FOR_EACH(const struct fact, fact, process->facts) {
        if (fact->subject[0] != name[0] || strcmp(fact->subject, name) != 0 || !same_text(fact->topic, "setting"))
            continue;
        const struct setting *setting = setting_of_fact(fact);
        if (strength_of(setting) == FROM_FILE)
            best_in_file = setting;
        if ((counts_libraries || strength_of(setting) != FROM_LIBRARY) &&
            (!best || strength_of(setting) >= strength_of(best)))
            best = setting;
    }
    return best && is_copy_of(process, best, best_in_file) ? best_in_file : best;
}

const struct setting *process_setting(const struct process *process, const char *name)
{
    return strongest(process, name, true);
}

const struct setting *user_setting(const struct process *process, const char *name)
{
    const struct setting *found = strongest(process, name, false);
    return found && !found->by_launcher ? found : NULL;
}

const struct setting *first_user_setting(const struct process *process, const char *const *names)
{
    const struct setting *setting = NULL;
    for (; *names && !setting; names++)
        setting = user_setting(process, *names);
    return setting;
}

const char *setting_value(const struct process *process, const char *name)
{
    const struct setting *setting = process_setting(process, name);
    return setting ? setting->value : NULL;
}

bool setting_is_from_file(const struct setting *setting)
{
    return setting->line != UNKNOWN_NUMBER;
}

const char *setting_describe(const struct setting *setting)
{
    static const char mca_prefix[] = "OMPI_MCA_";
    if (same_text(setting->origin, "runtime"))
        return intern_printf("%s=%s (set by a library)", setting->name, setting->value);
    if (!setting_is_from_file(setting))
        return intern_printf("%s=%s", setting->name, setting->value);
    const bool is_mca = g_str_has_prefix(setting->name, mca_prefix);
    return intern_printf("%s%s%s (%s:%" G_GINT64_FORMAT ")", setting->name + (is_mca ? strlen(mca_prefix) : 0),
                         is_mca ? " = " : "=", setting->value, setting->origin, setting->line);
}

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour, whatever their case. */
static size_t slips_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

const char *did_you_mean_within(const char *word, const char *const *choices, size_t allowed)
{
    const size_t length = strlen(word);
    if (length > LONGEST_WORD || g_strv_contains(choices, word))
        return NULL;
    const char *best = NULL;
    for (const char *const *choice = choices; *choice; choice++) {
        const size_t choice_length = strlen(*choice);
        if (choice_length > LONGEST_WORD || MAX(length, choice_length) - MIN(length, choice_length) > allowed)
            continue;
        const size_t slips = slips_between(word, length, *choice, choice_length);
        if (slips < allowed || (slips == allowed && !best)) {
            best = *choice;
            allowed = slips;
        }
    }
    return best;
}

const char *did_you_mean(const char *word, const char *const *choices)
{
    return did_you_mean_within(word, choices, strlen(word) < SHORT_WORD ? 1 : 2);
}

bool list_has(const char *list, const char *item)
{
    const size_t length = strlen(item);
    while (*list) {
        const size_t found = strcspn(list, ",");
        if (found == length && strncmp(list, item, length) == 0)
            return true;
        list += found + (list[found] == ',');
    }
    return false;
}

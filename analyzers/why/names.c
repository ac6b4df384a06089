/* The ids and titles of what `why` reports, and phrases built from the model. */
#include "why/why.h"

#define ID_OF(constant, id, title) id,
#define TITLE_OF(constant, id, title) title,

const char *cause_id(enum cause cause)
{
    return (const char *const[]){CAUSES(ID_OF)}[cause];
}

const char *cause_title(enum cause cause)
{
    return (const char *const[]){CAUSES(TITLE_OF)}[cause];
}

const char *fabric_id(enum fabric fabric)
{
    return (const char *const[]){FABRICS(ID_OF)}[fabric];
}

const char *fabric_title(enum fabric fabric)
{
    return (const char *const[]){FABRICS(TITLE_OF)}[fabric];
}

const char *scope_id(enum scope scope)
{
    return scope == SCOPE_BETWEEN_HOSTS ? "between-hosts" : "within-host";
}

const char *decision_id(enum decision decision)
{
    return (const char *const[]){"unknown", "setting", "priority", "fallback", "only-option"}[decision];
}

const char *verdict_id(enum verdict verdict)
{
    return (const char *const[]){"chosen", "outranked", "rejected", "excluded", "absent", "unknown"}[verdict];
}

const char *severity_id(enum severity severity)
{
    return (const char *const[]){"error", "warning", "note"}[severity];
}

const char *hosts_text(const struct run *run, const struct ranks *ranks)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    const int last_traced = ((const struct process *)run->processes->pdata[run->processes->len - 1])->rank;
    FOR_EACH(const struct rank_range, range, ranks->ranges) {
        for (int rank = range->first; rank <= MIN(range->last, last_traced); rank++) {
            const struct process *process = run_process(run, rank);
            if (process && g_hash_table_add(seen, process->host))
                g_string_append_printf(text, "%s%s", text->len ? "," : "", process->host->name);
        }
    }
    return intern(text->str);
}

const char *shell_word(const char *text)
{
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_";
    if (*text && !text[strspn(text, harmless)])
        return intern(text);
    g_autofree char *quoted = g_shell_quote(text);
    return intern(quoted);
}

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

const char *call_describe(const struct call *call)
{
    enum { ARGUMENTS_SHOWN = 4 };
    g_autoptr(GString) text = g_string_new(call->op->name);
    g_auto(GStrv) arguments = g_strsplit(call->arguments, "\n", ARGUMENTS_SHOWN + 1);
    for (size_t i = 0; arguments[i]; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "(", i < ARGUMENTS_SHOWN ? arguments[i] : "...");
    g_string_append(text, arguments[0] ? ")" : "");

    if (call->failed)
        g_string_append_printf(text, " failed with %s", call->error);
    else
        g_string_append(text, call->finished ? " succeeded" : " did not return");
    if (*call->message)
        g_string_append_printf(text, " (%s)", call->message);

    const struct call *outermost = call;
    while (outermost->parent)
        outermost = outermost->parent;
    if (outermost != call)
        g_string_append_printf(text, ", %s into %s",
                               format_duration(MAX((double)call->start_ns - (double)outermost->start_ns, 0)),
                               outermost->op->name);
    else if (call->inside)
        g_string_append_printf(text, ", inside %s", call->inside->name);
    return intern(text->str);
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

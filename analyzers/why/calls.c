#include "why/calls.h"

#include "time/amounts.h"
#include "why/host.h"

#include <string.h>

const char *call_detail(const struct call *call, const char *key)
{
    const char *value = detail(call->arguments, key);
    return value ? value : detail(call->results, key);
}

int64_t call_number(const struct call *call, const char *key)
{
    return detail_number(call->arguments, key, detail_number(call->results, key, UNKNOWN_NUMBER));
}

const struct call *next_failed_call(const struct process *process, enum ft_layer layer, guint *position)
{
    while (*position < process->calls->len) {
        const struct call *call = process->calls->pdata[(*position)++];
        if (call->failed && call->op->layer == layer)
            return call;
    }
    return NULL;
}

const struct call *failed_call(const struct process *process, const char *prefix, const char *errors)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (call->failed && g_str_has_prefix(call->op->name, prefix) && list_has(errors, call->error))
            return call;
    return NULL;
}

uint64_t count_successes(const struct process *process, bool (*matches)(const struct op *op, const char *name),
                         const char *name)
{
    uint64_t calls = 0;
    uint64_t failures = 0;
    FOR_EACH(const struct usage, usage, process->usage)
        if (usage->series->kind == FT_KIND_CALL && matches(usage->series->op, name))
            calls += usage->count;
    FOR_EACH(const struct failure, failure, process->failures)
        if (matches(failure->op, name))
            failures += failure->count;
    return excess(calls, failures);
}

const char *call_failure(const struct call *call)
{
    return intern_printf("%s failed with %s", call->op->name, call->error);
}

const char *call_describe(const struct call *call)
{
    enum { ARGUMENTS_SHOWN = 4 };
    g_autoptr(GString) text = g_string_new(call->op->name);
    g_auto(GStrv) arguments = g_strsplit(call->arguments, "\n", ARGUMENTS_SHOWN + 1);
    for (size_t i = 0; arguments[i]; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "(", i < ARGUMENTS_SHOWN ? arguments[i] : "...");
    g_string_append(text, arguments[0] ? ")" : "");

    if (call->failed && call->op->role == FT_ROLE_ABORT)
        g_string_append_printf(text, " was called with code %" G_GINT64_FORMAT, call->code);
    else if (call->failed)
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

const struct log_line *logged_line(const struct process *process, const char *text, const char *also)
{
    FOR_EACH(const struct log_line, line, process->logs)
        if (strstr(line->text, text) && (!also || strstr(line->text, also)))
            return line;
    return NULL;
}

const char *log_describe(const struct log_line *line)
{
    return intern_printf("%s logged \"%s\"%s%s", ft_layer_name(line->layer), line->text, line->call ? " during " : "",
                         line->call ? line->call->op->name : "");
}

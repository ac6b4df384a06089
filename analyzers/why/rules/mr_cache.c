/* A registration cache that misses an unmap hands out a region for pages that are gone. A trace can only hint at it. */
#include "why/layers/libfabric.h"

#include <errno.h>
#include <string.h>

static const char *caching_provider(const struct survey *survey)
{
    static const char *const names[] = {"verbs", "efa", "cxi", "psm3", "opx", NULL};
    FOR_EACH(const struct offer, offer, survey->offers)
        if (offer->used && g_strv_contains(names, offer->core))
            return offer->core;
    return NULL;
}

/* Another library that takes over mmap or free, where libfabric's memhooks monitor patches them too. */
static const struct library *rival_hooks(const struct process *process)
{
    FOR_EACH_OF(library, library, process)
        if (g_str_has_prefix(library->name, "libucm") || g_str_has_prefix(library->name, "libjemalloc") ||
            g_str_has_prefix(library->name, "libtcmalloc"))
            return library;
    return NULL;
}

static const char *monitor_warning(const struct process *process)
{
    FOR_EACH(const struct log_line, line, process->logs)
        if (line->layer == FT_LAYER_LIBFABRIC && line->level <= FT_LOG_WARNING &&
            (strstr(line->text, "monitor addr") || strstr(line->text, "uffd") || strstr(line->text, "userfaultfd") ||
             strstr(line->text, "memhooks")))
            return line->text;
    return NULL;
}

/* What a stale region looks like: the adapter refuses memory that the provider took for registered. */
static const struct call *protection_error(const struct process *process)
{
    FOR_EACH_CALL(call, process, "fi_cq_readerr")
        if (call->code == -EFAULT || strstr(call->message, "local protection") || strstr(call->message, "lkey"))
            return call;
    return NULL;
}

static void find_mr_cache(struct why *why, const struct process *process)
{
    const char *monitor = setting_value(process, "FI_MR_CACHE_MONITOR");
    if (!uses_layer(process, FT_LAYER_LIBFABRIC) || same_text(monitor, "disabled") ||
        same_text(setting_value(process, "FI_MR_CACHE_MAX_COUNT"), "0"))
        return;
    const struct library *rival = !monitor || same_text(monitor, "memhooks") ? rival_hooks(process) : NULL;
    const char *warning = monitor_warning(process);
    const struct call *error = protection_error(process);
    const bool stopped_with_rival = rival && monitor && process->state == PROCESS_VANISHED;
    if (!(error && (rival || warning)) && !stopped_with_rival)
        return;
    AUTO(survey) survey = survey_new(process);
    const char *provider = survey ? caching_provider(survey) : NULL;
    if (!provider)
        return;

    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_MR_CACHE,
            .severity = error ? severity_by_exit(process) : SEVERITY_WARNING,
            .confidence = SUSPECTED,
            .summary = intern_printf("The %s provider's registration cache may have missed an unmap: %s.", provider,
                                     rival ? intern_printf("%s hooks memory as libfabric does", rival->name)
                                           : "its memory monitor had trouble"),
            .fix = intern_printf("run again with FI_MR_CACHE_MAX_COUNT=0; if that cures it, try FI_MR_CACHE_MONITOR=%s",
                                 same_text(monitor, "userfaultfd") ? "memhooks" : "userfaultfd")});
    if (error)
        finding_add_evidence(finding, "%s: %s", call_describe(error), error->message);
    if (rival)
        finding_add_evidence(finding, "%s is loaded, and the monitor is %s", rival->path,
                             monitor ? monitor : "the default");
    if (warning)
        finding_add_evidence(finding, "libfabric logged: %s", warning);
}
PROCESS_RULE(find_mr_cache);

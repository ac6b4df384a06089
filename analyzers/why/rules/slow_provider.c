/* libfabric carried the traffic on a slower provider than one that was there to be had, and nothing had failed. */
#include "why/layers/libfabric.h"

static const char *faster_than(const struct survey *survey, const struct offer *used)
{
    const enum fabric fabric = provider_fabric(used->core);
    if (!is_ip_fabric(fabric))
        return NULL;
    const char *rdma = rdma_provider(survey->process, true);
    const struct offer *offer = rdma ? survey_offer(survey, rdma) : NULL;
    if (offer && !offer->failure && !offer->used && !survey_is_unwanted(survey, rdma))
        return rdma;
    /* The sockets provider is deprecated, and was never meant to be fast. */
    const struct provider *tcp = survey_provider(survey, "tcp");
    const bool tcp_would_do = survey_offer(survey, "tcp") || (tcp && survey_is_unwanted(survey, "tcp"));
    return same_text(used->core, "sockets") && tcp_would_do ? "tcp" : NULL;
}

static void find_slow_provider(struct why *why, const struct process *process)
{
    AUTO(survey) survey = survey_new(process);
    const struct offer *used = survey ? survey_used(survey) : NULL;
    const char *faster = used ? faster_than(survey, used) : NULL;
    if (!faster)
        return;
    const struct setting *setting = setting_that_excludes(process, faster);
    const enum fabric fabric = provider_fabric(faster);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_SLOW_PROVIDER,
                          .severity = SEVERITY_WARNING,
                          .confidence = CONFIRMED,
                          .summary =
                              intern_printf("libfabric's %s provider carried the traffic; %s is usually much faster.",
                                            used->name, faster),
                          .fix = setting && !same_text(setting->name, "FI_PROVIDER")
                                     ? intern_printf("allow %s in %s", faster, setting_describe(setting))
                                     : intern_printf("export FI_PROVIDER=%s", faster),
                          .lost = fabric == FABRIC_TCP ? FABRIC_OTHER : fabric});
    if (setting)
        finding_add_evidence(finding, "%s leaves %s out", setting_describe(setting), faster);
    else if (survey_offer(survey, faster))
        finding_add_evidence(finding, "fi_getinfo offered %s", survey_offer(survey, faster)->name);
    else
        finding_add_evidence(finding, "the program asked for %s", survey->asked_for);
}
PROCESS_RULE(find_slow_provider);

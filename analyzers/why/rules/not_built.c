#include "why/rules/not_built.h"

static const char *lacked_by_name(const struct survey *survey, const char *value)
{
    if (!value || value[0] == '^')
        return NULL;
    g_auto(GStrv) names = provider_names(value);
    for (char **name = names; *name; name++)
        if (g_strv_contains(known_providers, *name) && !is_utility_provider(*name) && survey_lacks(survey, *name) &&
            !missing_hardware(survey->process, *name))
            return intern(*name);
    return NULL;
}

const char *unbuilt_provider(const struct survey *survey)
{
    const struct process *process = survey->process;
    const struct offer *used = survey_used(survey);
    const bool found_nothing = !survey_opened_any(survey) && survey->refused;
    if (found_nothing) {
        const struct setting *setting = user_setting(process, "FI_PROVIDER");
        const char *named = lacked_by_name(survey, setting ? setting->value : NULL);
        named = named ? named : lacked_by_name(survey, survey->asked_for);
        if (named)
            return named;
    }
    const enum fabric fabric = used ? provider_fabric(used->core) : FABRIC_OTHER;
    const bool did_worse = is_ip_fabric(fabric) || found_nothing;
    const char *rdma = did_worse ? rdma_provider(process, true) : NULL;
    return rdma && survey_lacks(survey, rdma) && !survey_is_unwanted(survey, rdma) ? rdma : NULL;
}

static void find_not_built(struct why *why, const struct process *process)
{
    AUTO(survey) survey = survey_new(process);
    const char *core = survey ? unbuilt_provider(survey) : NULL;
    if (!core)
        return;
    const enum fabric fabric = provider_fabric(core);
    if (fabric != FABRIC_OTHER && why_used(why, process, fabric))
        return;
    const struct rdma_port *port = active_port_of_fabric(process, fabric);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_NOT_BUILT,
            .severity = survey_opened_any(survey) ? SEVERITY_WARNING : severity_by_exit(process),
            .confidence = CONFIRMED,
            .summary = intern_printf("%s%s was built without the %s provider.",
                                     port ? intern_printf("%s is up, but ", port->device) : "It was asked for, but ",
                                     libfabric_title(process), core),
            .fix = intern_printf("load a libfabric that has it, or rebuild with ./configure --enable-%s=yes; if the "
                                 "provider is a plug-in, add its folder to FI_PROVIDER_PATH",
                                 core),
            .lost = fabric});
    if (!finding)
        return;
    finding_add_evidence(finding, "its providers: %s", survey_provider_list(survey));
    const struct library *library = process_library(process, "libfabric");
    if (library && port && !list_has(library->needs, "libibverbs"))
        finding_add_evidence(finding, "it does not link libibverbs");
    if (survey_used(survey))
        finding_add_evidence(finding, "%s carried the traffic", survey_used(survey)->name);
    else if (survey->refused)
        finding_add_evidence(finding, "%s", call_describe(survey->refused));
}
PROCESS_RULE(find_not_built);

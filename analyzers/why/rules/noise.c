/* In a run that finished and lost nothing: says that what looks alarming in its output or its trace did no harm. */
#include "why/symptoms.h"

#include <string.h>

enum { MOST_EXAMPLES = 3 };

static const struct {
    const char *text, *silencer;
} messages[] = {
    {"error initializing an OpenFabrics device", "OMPI_MCA_btl=^openib"},
    {"No preset parameters were found", "OMPI_MCA_btl=^openib"},
    {"No OpenFabrics connection schemes", "OMPI_MCA_btl=^openib"},
    {"unable to find any relevant network interfaces", "OMPI_MCA_btl_base_warn_component_unused=0"},
    {"unable to open mca_", "OMPI_MCA_mca_base_component_show_load_errors=0"},
    {"unused env variable", "UCX_WARN_UNUSED_ENV_VARS=n"},
    {"unused environment variable", "UCX_WARN_UNUSED_ENV_VARS=n"},
};

static struct finding *report(struct why *why, const struct process *process, const char *summary, const char *fix)
{
    return why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_NOISE, .severity = SEVERITY_NOTE, .confidence = CONFIRMED, .summary = summary, .fix = fix});
}

static bool report_messages(struct why *why, const struct process *process)
{
    bool found = false;
    FOR_EACH(const struct log_line, line, process->logs)
        for (size_t i = 0; i < G_N_ELEMENTS(messages) && line->level != FT_LOG_INFO; i++) {
            if (!strstr(line->text, messages[i].text))
                continue;
            found = true;
            finding_add_evidence(report(why, process,
                                        intern_printf("The message \"%s\" did no harm.", messages[i].text),
                                        intern_printf("None is needed. To silence it, set %s.", messages[i].silencer)),
                                 "%s", log_describe(line));
        }
    FOR_EACH_OF(load_failure, failure, process)
        if (strstr(failure->name, "-rdmav")) {
            found = true;
            finding_add_evidence(
                report(why, process, "libibverbs could not load a driver for hardware that this job did not need.",
                       "None is needed. To silence it, remove that driver's file from /etc/libibverbs.d."),
                "%s", failure->error);
        }
    return found;
}

static void report_probing(struct why *why)
{
    const struct finding probing = {.cause = CAUSE_NOISE,
                                    .severity = SEVERITY_NOTE,
                                    .confidence = CONFIRMED,
                                    .summary =
                                        "Some calls failed while the libraries looked for a fabric. That is normal.",
                                    .fix = "None is needed.",
                                    .unnoticed = true};
    struct finding *finding = NULL;
    FOR_EACH_POINTER(const struct error, error, why->errors) {
        if (!error->probing || !error->example || error->op->layer == FT_LAYER_SOCKETS ||
            error->op->layer == FT_LAYER_SYSTEM)
            continue;
        struct finding *if_new = why_add_ranks_finding(why, &error->ranks, &probing);
        finding = finding ? finding : if_new;
        if (finding && finding->evidence->len < MOST_EXAMPLES)
            finding_add_evidence(finding, "%s", call_describe(error->example));
    }
}

static void find_noise(struct why *why)
{
    if (why->run->outcome != OUTCOME_FINISHED || is_doctor_run(why->run))
        return;
    FOR_EACH_POINTER(const struct finding, finding, why->findings)
        if (finding->lost != FABRIC_OTHER || finding->severity == SEVERITY_ERROR || finding->cause == CAUSE_BAD_SETTING)
            return;
    bool any_message = false;
    FOR_EACH_POINTER(const struct process, process, why->run->processes)
        any_message |= report_messages(why, process);
    if (!any_message)
        report_probing(why);
}
LEFTOVER_RULE(CAUSE_NOISE, find_noise);

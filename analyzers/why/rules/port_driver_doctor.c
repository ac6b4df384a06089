/* The doctor's probe waits for no peer, so a call that it never left is stuck or broken on this host. */
#include "why/symptoms.h"

static void stuck_probe(struct why *why, const struct process *process)
{
    if (!is_doctor_run(why->run) || process->state == PROCESS_EXITED)
        return;
    const struct call *innermost = NULL;
    FOR_EACH_POINTER(const struct call, call, process->calls)
        innermost = call->finished ? innermost : call;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_PORT_DRIVER,
            .severity = SEVERITY_ERROR,
            .confidence = SUSPECTED,
            .summary = intern_printf("The probe hung or crashed in %s, and a job would too.",
                                     innermost ? innermost->op->name : "a library"),
            .fix = "Look for driver or firmware errors in `dmesg`, and try `ibv_devinfo` and `fi_info`.",
        });
    finding_add_evidence(finding, "on %s, %s", process->host->name,
                         innermost ? call_describe(innermost) : "it was outside any traced call");
}
PROCESS_RULE(stuck_probe);

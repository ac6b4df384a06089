#include "why/symptoms.h"

#include <string.h>

#define FORK_FIX "Set RDMAV_FORK_SAFE=1 (with EFA, FI_EFA_FORK_SAFE=1), or start children before MPI_Init."

/* Since Linux 5.12, a fork copies pinned pages for the child. */
#define FIRST_SAFE_KERNEL "5.12"

static bool is_protected(const struct process *process, const struct fact *fact)
{
    const char *protection = detail(fact->details, "protection");
    if (protection)
        return !same_text(protection, "disabled");
    guint position = 0;
    const char *release = process_detail(process, "kernel", "linux", "release");
    return process_setting(process, "RDMAV_FORK_SAFE") || process_setting(process, "IBV_FORK_SAFE") ||
           process_next_call(process, "ibv_fork_init", &position) || !release ||
           strverscmp(release, FIRST_SAFE_KERNEL) >= 0;
}

static const struct call *registration_before(const struct process *process, uint64_t time_ns)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (call->op->layer == FT_LAYER_VERBS && call->op->role == FT_ROLE_REGISTER && !call->failed &&
            call->start_ns < time_ns)
            return call;
    return NULL;
}

static void report_abort(struct why *why, const struct process *process)
{
    const struct library *libfabric = process_library(process, "libfabric");
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_FORK,
            .severity = SEVERITY_ERROR,
            .confidence = libfabric ? CONFIRMED : SUSPECTED,
            .summary = "The program called fork(), and a library's fork handler aborted it. libfabric's efa provider "
                       "does so when fork protection is off.",
            .fix = FORK_FIX,
        });
    finding_add_evidence(finding, "abort() was called inside fork()");
    if (libfabric)
        finding_add_evidence(finding, "libfabric %s is loaded from %s", libfabric->version, libfabric->path);
}

static void unsafe_fork(struct why *why, const struct process *process)
{
    if (process->state == PROCESS_ABORTED &&
        process_number(process, "fork", "fork", "number") > process_number(process, "fork-returned", "fork", "value")) {
        report_abort(why, process);
        return;
    }
    FOR_EACH_FACT(fact, process, "fork") {
        const struct call *registration = registration_before(process, fact->time_ns);
        if (!registration || is_protected(process, fact))
            continue;
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){
                .cause = CAUSE_FORK,
                .severity = SEVERITY_WARNING,
                .confidence = SUSPECTED,
                .summary = intern_printf("The program called %s() with memory registered and no fork protection. The "
                                         "adapter may then use pages that have become the child's.",
                                         fact->subject),
                .fix = FORK_FIX,
            });
        finding_add_evidence(finding, "%s() came %s after %s", fact->subject,
                             format_duration(fact->time_ns - registration->start_ns), registration->op->name);
        finding_add_evidence(finding, "libibverbs has no fork protection on, and the kernel gives none");
        return;
    }
}
PROCESS_RULE(unsafe_fork);

/* A laptop that is offline, or a container with no network: libfabric's TCP providers do not start on lo alone. */
#include "why/symptoms.h"

static bool has_only_loopback(const struct process *process)
{
    FOR_EACH_OF(interface, interface, process)
        if (interface->up && *interface->addresses && !same_text(interface->kind, "loopback"))
            return false;
    return process_interface(process, "lo") && !active_port(process, NULL);
}

static void only_loopback(struct why *why, const struct process *process)
{
    if (!unfinished_init(process) || !has_only_loopback(process))
        return;
    const struct call *call = failed_call(process, "fi_", "FI_EBADF,FI_EINVAL,FI_EADDRNOTAVAIL,FI_ENODATA");
    if (!call)
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_WRONG_IFACE,
            .severity = SEVERITY_ERROR,
            .confidence = SUSPECTED,
            .summary = "The host has no network but lo, and libfabric could not start on that.",
            .fix = "Set FI_PROVIDER=shm, or give the host an interface with an address (no `--network none`).",
        });
    finding_add_evidence(finding, "%s", call_describe(call));
}
PROCESS_RULE(only_loopback);

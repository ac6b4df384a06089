/* memlock: the kernel would not pin memory for a region or a queue, because of RLIMIT_MEMLOCK. */
#include "why/layers/verbs.h"

#include <errno.h>

enum {
    PAGE_BYTES = 4096,
    QUEUE_ENTRY_BYTES = 64,
    LARGEST_ENTRY_FACTOR = 32, /* with inline data, and rounded up to a power of two */
};

static double amount(const struct call *call, const char *key)
{
    return (double)MAX(call_number(call, key), 0);
}

/* A region spans up to two pages more than its size. A queue's size is the provider's secret; this is its least. */
static double bytes_wanted(const struct call *call)
{
    if (call->op->role == FT_ROLE_REGISTER)
        return amount(call, "bytes") + 2 * PAGE_BYTES;
    const double entries =
        amount(call, "entries") + amount(call, "max_wr") + amount(call, "max_send_wr") + amount(call, "max_recv_wr");
    return entries ? entries * QUEUE_ENTRY_BYTES + PAGE_BYTES : 0;
}

static void report(struct why *why, const struct process *process, const struct call *call, const struct limit *limit,
                   enum confidence confidence)
{
    const char *fix =
        limit->hard > limit->soft
            ? "Put ulimit -l hard in the job script. If the ranks do not inherit it, set "
              "PropagateResourceLimitsExcept=MEMLOCK in slurm.conf."
            : "Raise memlock where the ranks start: LimitMEMLOCK=infinity for slurmd or sshd, "
              "\"* - memlock unlimited\" in /etc/security/limits.conf, or docker run --ulimit memlock=-1.";
    const char *device = call_detail(call, "device");
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){.cause = CAUSE_MEMLOCK,
                          .severity = failure_severity(why, process),
                          .confidence = confidence,
                          .lost = used_rdma(why, process) ? FABRIC_OTHER : call_fabric(process, call),
                          .summary = intern_printf("The locked-memory limit of %s is too low for %s.",
                                                   format_bytes((double)limit->soft), device ? device : "RDMA"),
                          .fix = fix});
    finding_add_evidence(finding, "%s", call_describe(call));
    finding_add_evidence(finding,
                         "RLIMIT_MEMLOCK is %s, of which %s was pinned already, and the process lacks CAP_IPC_LOCK",
                         format_bytes((double)limit->soft), format_bytes(amount(call, "pinned")));
}

static void find_memlock(struct why *why, const struct process *process)
{
    const struct limit *limit = process_limit(process, "memlock");
    if (!limit || limit->soft == UNLIMITED || limit->soft < 0 ||
        process_number(process, "process", "security", "ipc_lock") == 1)
        return;
    const struct call *suspect = NULL;
    FOR_EACH_FAILED_CALL(call, process, FT_LAYER_VERBS) {
        /* With a limit of zero the kernel says EPERM. */
        if (is_completion(call) || !(call->code == ENOMEM || (call->code == EPERM && limit->soft == 0)))
            continue;
        const double wanted = bytes_wanted(call);
        const double room = (double)limit->soft - amount(call, "pinned");
        if (wanted && wanted > room) {
            report(why, process, call, limit, CONFIRMED);
            return;
        }
        if (!suspect && wanted && call->op->role != FT_ROLE_REGISTER && wanted * LARGEST_ENTRY_FACTOR > room)
            suspect = call;
    }
    if (suspect)
        report(why, process, suspect, limit, SUSPECTED);
}
PROCESS_RULE(find_memlock);

#include "why/symptoms.h"

#define AVOID_IT                                                                                                   \
    "Or do without: OMPI_MCA_btl_vader_single_copy_mechanism=none (Open MPI 4), OMPI_MCA_smsc=^cma (Open MPI 5), " \
    "UCX_TLS=^cma, FI_SHM_DISABLE_CMA=1, I_MPI_SHM_CMA=0."

enum { SECCOMP_FILTER = 2 };

struct obstacle {
    const char *what, *remedy;
};

/* Against the host's first and last process, so that the work stays linear. */
static bool differs_on_host(const struct process *process, const char *subject, const char *key)
{
    const GPtrArray *neighbours = process->host->processes;
    const int64_t own = process_number(process, "process", subject, key);
    return own != process_number(neighbours->pdata[0], "process", subject, key) ||
           own != process_number(neighbours->pdata[neighbours->len - 1], "process", subject, key);
}

static struct obstacle obstacle_of(const struct process *process)
{
    const int64_t scope = process_number(process, "kernel", "linux", "ptrace_scope");
    const bool may_trace = process_number(process, "process", "security", "sys_ptrace") == 1;
    const bool is_filtered = process_number(process, "process", "security", "seccomp") == SECCOMP_FILTER;
    if (differs_on_host(process, "namespaces", "pid"))
        return (struct obstacle){"each rank has its own process namespace",
                                 "Let the ranks' containers share the host's process ids (`--pid=host`)."};
    if (differs_on_host(process, "namespaces", "user"))
        return (struct obstacle){"each rank has its own user namespace",
                                 "Start a host's ranks in one container (`apptainer exec --sharens`)."};
    if (!may_trace && (scope > 1 || (scope == 1 && !is_filtered)))
        return (struct obstacle){intern_printf("kernel.yama.ptrace_scope is %d", (int)scope),
                                 "Run `sysctl kernel.yama.ptrace_scope=0`."};
    if (is_filtered)
        return (struct obstacle){"a seccomp filter is in force",
                                 "Allow process_vm_readv and process_vm_writev (`docker run --cap-add=SYS_PTRACE`)."};
    if (!may_trace && process_number(process, "process", "security", "dumpable") != 1)
        return (struct obstacle){"the program is set-uid, has capabilities or is not readable",
                                 "Run an ordinary, readable copy of the program."};
    return (struct obstacle){"the kernel refuses it", "Allow ptrace between the ranks."};
}

static void cma_blocked(struct why *why, const struct process *process)
{
    const struct call *call = failed_call(process, "process_vm_", "EPERM,ENOSYS,EACCES");
    /* Between process namespaces a peer's number means nothing, or another process. Elsewhere the peer has died. */
    if (!call && differs_on_host(process, "namespaces", "pid"))
        call = failed_call(process, "process_vm_", "ESRCH,EFAULT");
    if (!call)
        return;
    const struct obstacle obstacle = obstacle_of(process);
    const bool was_only_tested = call_succeeded(call->parent);
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_CMA_BLOCKED,
            .severity = was_only_tested ? SEVERITY_NOTE : severity_by_outcome(why),
            .confidence = CONFIRMED,
            .summary = intern_printf("Ranks on one host may not read each other's memory: %s. %s", obstacle.what,
                                     was_only_tested ? "Large messages between them are copied twice."
                                                     : "Large messages between them fail or are copied twice."),
            .fix = intern_printf("%s " AVOID_IT, obstacle.remedy),
        });
    finding_add_evidence(finding, "%s", call_describe(call));
}
PROCESS_RULE(cma_blocked);

/* Opening a peer's descriptor takes the same right as reading its memory. */
static void descriptor_blocked(struct why *why, const struct process *process)
{
    FOR_EACH_CALL(call, process, "open") {
        const char *path = detail(call->arguments, "path");
        const bool is_refused = list_has("EACCES,EPERM", call->error) ||
                                (same_text(call->error, "ENOENT") && differs_on_host(process, "namespaces", "pid"));
        if (!path || !g_str_has_prefix(path, "/proc/") || !is_refused)
            continue;
        const struct obstacle obstacle = obstacle_of(process);
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){
                .cause = CAUSE_CMA_BLOCKED,
                .severity = severity_by_outcome(why),
                .confidence = CONFIRMED,
                .summary = intern_printf("Ranks on one host may not open each other's shared memory through /proc: %s.",
                                         obstacle.what),
                .fix = intern_printf("%s Or set UCX_POSIX_USE_PROC_LINK=n and UCX_TLS=^cma.", obstacle.remedy),
            });
        finding_add_evidence(finding, "%s", call_describe(call));
        return;
    }
}
PROCESS_RULE(descriptor_blocked);

/* Process ids repeat when each rank has a namespace, and Open MPI then crashes with no failed call. */
static void clashing_process_ids(struct why *why, const struct process *process)
{
    if (process->state != PROCESS_VANISHED || !process_library(process, "libopen-pal") ||
        !differs_on_host(process, "namespaces", "pid") || !process_fact(process, "shm-segment", NULL))
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_CMA_BLOCKED,
            .severity = SEVERITY_WARNING,
            .confidence = SUSPECTED,
            .summary = "Each rank has its own process namespace, and Open MPI's shared memory relies on process ids.",
            .fix = intern_printf("%s To check, retry with `--mca btl self,tcp`.", obstacle_of(process).remedy),
        });
    finding_add_evidence(finding, "rank %d died; its process id was %u in its namespace", process->rank,
                         process->identity.pid);
}
PROCESS_RULE(clashing_process_ids);

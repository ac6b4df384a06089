#include "why/symptoms.h"

static void report(struct why *why, const struct process *process, struct finding finding, const char *evidence)
{
    finding.cause = CAUSE_EXHAUSTION;
    finding.severity = severity_by_outcome(why);
    finding_add_evidence(why_add_finding(why, process, &finding), "%s", evidence);
}

static bool is_called(const struct op *op, const char *name)
{
    return same_text(op->name, name);
}

static void descriptors(struct why *why, const struct process *process)
{
    const struct call *call = failed_call(process, "", "EMFILE,FI_EMFILE,ENFILE");
    const struct log_line *line = call ? NULL : logged_line(process, "Too many open files", NULL);
    const struct limit *limit = call || line ? process_limit(process, "nofile") : NULL;
    if (!limit)
        return;
    struct finding finding = {.confidence = CONFIRMED};
    if (call && same_text(call->error, "ENFILE")) {
        finding.summary = "The host has run out of open files.";
        finding.fix = "Raise fs.file-max with sysctl.";
    } else {
        finding.summary = intern_printf("File descriptors ran out: the limit is %s.", format_count(limit->soft));
        finding.fix =
            limit->hard > limit->soft
                ? intern_printf("Run `ulimit -n %" G_GINT64_FORMAT "` where the ranks start, or run fewer ranks.",
                                limit->hard)
                : "Raise the limit where the ranks start: `ulimit -n`, LimitNOFILE= for slurmd, or `docker "
                  "run --ulimit nofile=65536`.";
    }
    report(why, process, finding, call ? call_describe(call) : log_describe(line));
}
PROCESS_RULE(descriptors);

static const struct setting *port_range_setting(const struct process *process)
{
    static const char *const names[] = {
        "OMPI_MCA_btl_tcp_port_range_v4",
        "OMPI_MCA_btl_tcp_port_min_v4",
        "UCX_TCP_PORT_RANGE",
        "FI_TCP_PORT_HIGH_RANGE",
        "FI_NET_PORT_HIGH_RANGE",
        "MPIR_CVAR_CH3_PORT_RANGE",
        "MPICH_PORT_RANGE",
        "I_MPI_PORT_RANGE",
        NULL,
    };
    return first_user_setting(process, names);
}

static bool listens(const struct process *process, const char *owner)
{
    FOR_EACH_FACT(fact, process, "tcp-listen")
        if (owner && detail_is(fact->details, "owner", owner))
            return true;
    return false;
}

/* A library that is given a range tries its ports in turn, so only a process that bound none has run out. */
static void ports(struct why *why, const struct process *process)
{
    const struct call *call = failed_call(process, "bind", "EADDRINUSE");
    if (!call)
        call = failed_call(process, "connect", "EADDRNOTAVAIL");
    if (!call)
        return;
    const bool is_bind = same_text(call->op->name, "bind");
    const bool kernel_chose =
        is_bind ? detail_number(call->arguments, "port", 0) == 0
                : why->run->outcome != OUTCOME_FINISHED && count_successes(process, is_called, "connect") > 0;
    const struct setting *range = is_bind ? port_range_setting(process) : NULL;
    const char *kernel_range = process_detail(process, "kernel", "linux", "port_range");
    if (kernel_chose && kernel_range)
        report(why, process,
               (struct finding){
                   .confidence = is_bind ? CONFIRMED : SUSPECTED,
                   .summary = intern_printf("TCP ports ran out: the host hands out only %s.", kernel_range),
                   .fix = "Run `sysctl net.ipv4.ip_local_port_range='10000 65535'`, or run fewer ranks on each host.",
               },
               call_describe(call));
    else if (range && !listens(process, detail(call->arguments, "owner")))
        report(
            why, process,
            (struct finding){
                .confidence = CONFIRMED,
                .summary = intern_printf("TCP ports ran out: all that %s allows are in use.", setting_describe(range)),
                .fix = intern_printf("Widen the range, to a port for each rank and interface of a host, or unset %s.",
                                     range->name),
            },
            call_describe(call));
}
PROCESS_RULE(ports);

static const struct {
    const char *create, *maximum, *things;
} verbs_objects[] = {
    {"ibv_create_qp", "max_qp", "queue pairs"},
    {"ibv_create_cq", "max_cq", "completion queues"},
    {"ibv_reg_mr", "max_mr", "memory regions"},
    {"ibv_open_device", NULL, "device contexts"},
};

static int64_t device_maximum(const struct process *process, const char *key)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (key && g_str_has_prefix(call->op->name, "ibv_query_device") && detail(call->results, key))
            return detail_number(call->results, key, UNKNOWN_NUMBER);
    return UNKNOWN_NUMBER;
}

/* Under a locked-memory limit, ENOMEM is that limit's doing unless the device is known to be full. */
static bool may_lock_any_amount(const struct process *process)
{
    const struct limit *limit = process_limit(process, "memlock");
    return (limit && limit->soft == UNLIMITED) || process_number(process, "process", "security", "ipc_lock") == 1;
}

static void check_verbs_object(struct why *why, const struct host *host, size_t kind)
{
    /* The kernel keeps a few of each for itself. */
    enum { MANY = 16, KEPT_BY_KERNEL_SHARE = 16 };
    uint64_t made = UINT64_MAX;
    FOR_EACH_POINTER(const struct process, process, host->processes) {
        const struct call *call = failed_call(process, verbs_objects[kind].create, "ENOMEM,EAGAIN,ENOSPC,EBUSY,EINVAL");
        if (!call)
            continue;
        if (made == UINT64_MAX) {
            made = 0;
            FOR_EACH_POINTER(const struct process, neighbour, host->processes)
                made += count_successes(neighbour, is_called, call->op->name);
        }
        const int64_t maximum = device_maximum(process, verbs_objects[kind].maximum);
        const bool is_full = maximum > 0 && made >= (uint64_t)(maximum - maximum / KEPT_BY_KERNEL_SHARE);
        const bool may_be_full = made >= MANY && process_ended_badly(process) && !same_text(call->error, "EINVAL") &&
                                 (may_lock_any_amount(process) || !same_text(call->error, "ENOMEM"));
        if (!is_full && !may_be_full)
            continue;
        report(why, process,
               (struct finding){
                   .confidence = is_full ? CONFIRMED : SUSPECTED,
                   .summary = intern_printf("The adapter ran out of %s%s.", verbs_objects[kind].things,
                                            is_full ? intern_printf(": it has %s", format_count(maximum)) : ""),
                   .fix = "Run fewer ranks on each host, or use a transport that needs fewer: UCX_TLS=ud,sm,self or "
                          "dc,sm,self. `rdma resource show` lists who holds them.",
               },
               intern_printf("%s, after %s had succeeded on %s", call_describe(call), format_count(made), host->name));
    }
}

static void adapter_objects(struct why *why)
{
    FOR_EACH_POINTER(const struct host, host, why->run->hosts)
        for (size_t kind = 0; kind < G_N_ELEMENTS(verbs_objects); kind++)
            check_verbs_object(why, host, kind);
}
RUN_RULE(adapter_objects);

static void address_space(struct why *why, const struct process *process)
{
    const struct limit *limit = process_limit(process, "as");
    if (!limit || limit->soft == UNLIMITED || why->run->outcome == OUTCOME_FINISHED)
        return;
    const struct call *call = failed_call(process, "", "ENOMEM,FI_ENOMEM,UCS_ERR_NO_MEMORY");
    const struct log_line *line = logged_line(process, "Cannot allocate memory", NULL);
    if ((call && call->op->layer != FT_LAYER_VERBS) || (!call && line))
        report(
            why, process,
            (struct finding){
                .confidence = SUSPECTED,
                .summary = intern_printf(
                    "Memory ran out under a limit of %s on the address space, which counts shared segments too.",
                    format_bytes(limit->soft)),
                .fix = "Run `ulimit -v unlimited` where the ranks start, or ask the scheduler for more virtual memory.",
            },
            call ? call_describe(call) : log_describe(line));
}
PROCESS_RULE(address_space);

static void system_v_segments(struct why *why, const struct process *process)
{
    const struct call *call = failed_call(process, "shmget", "ENOSPC,EINVAL");
    if (call)
        report(why, process,
               (struct finding){
                   .confidence = CONFIRMED,
                   .summary = "System V shared memory ran out.",
                   .fix = "Remove what earlier jobs left (`ipcs -m`, `ipcrm`), raise kernel.shmmni, kernel.shmall and "
                          "kernel.shmmax with sysctl, or set UCX_TLS=^sysv.",
               },
               call_describe(call));
}
PROCESS_RULE(system_v_segments);

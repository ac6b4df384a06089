/*
 * Ranks that share CPUs while others are free are a mistake. More ranks than CPUs is often a choice, so that is a note
 * unless the ranks spin and were measured to lose time by it.
 */
#include "why/symptoms.h"

enum { MOST_CPUS = 8192, PERCENT = 100 };
static const double busy_threads_ns = 1e9;
static const double longest_turn_ns = 30e6; /* a thread that has a CPU to itself runs far longer undisturbed */
static const double costly_wait_ns = 2e9;
static const double costly_wait_share = 0.5; /* of the time that a rank ran */

static bool is_on(const struct process *process, const char *name)
{
    const char *value = setting_value(process, name);
    return value && *value && !list_has("0,false,no,off", value);
}

static bool yields_when_idle(const struct process *process)
{
    if (process_setting(process, "OMPI_MCA_mpi_yield_when_idle"))
        return is_on(process, "OMPI_MCA_mpi_yield_when_idle");
    return is_on(process, "OMPI_MCA_mpi_oversubscribe") || is_on(process, "I_MPI_THREAD_YIELD") ||
           is_on(process, "I_MPI_WAIT_MODE");
}

static double cpu_time(const struct process *process, const char *key)
{
    const int64_t end = process_number(process, "cpu-time", "end", key);
    const int64_t start = process_number(process, "cpu-time", "start", key);
    return start >= 0 && end > start ? (double)(end - start) : 0;
}

static bool lost_time(const struct process *process)
{
    const double waited_ns = cpu_time(process, "runqueue_ns");
    return waited_ns >= costly_wait_ns && waited_ns >= costly_wait_share * cpu_time(process, "run_ns");
}

static int64_t cpu_number(const struct process *process, const char *key)
{
    return process_number(process, "cpu", "affinity", key);
}

static void report(struct why *why, const GPtrArray *ranks, enum severity severity, const char *summary,
                   const char *fix)
{
    FOR_EACH_POINTER(const struct process, process, ranks) {
        struct finding *finding = why_add_finding(
            why, process,
            &(struct finding){
                .cause = CAUSE_BINDING, .severity = severity, .confidence = CONFIRMED, .summary = summary, .fix = fix});
        finding_add_evidence(finding, "rank %d may run on CPUs %s of %s, which has %s", process->rank,
                             process_detail(process, "cpu", "affinity", "cpus"), process->host->name,
                             format_plural(MAX(cpu_number(process, "online"), 0), "CPU"));
    }
}

/* A crowd is the ranks of one MPI job on one host that have the same CPUs. */
static void check_crowd(struct why *why, const GPtrArray *crowd, guint ranks_on_host)
{
    const struct process *first = crowd->pdata[0];
    const int64_t count = cpu_number(first, "count");
    const int64_t online = cpu_number(first, "online");
    const int64_t quota = cpu_number(first, "quota_percent");
    const char *ranks = format_plural(crowd->len, "rank");
    const bool spins = !yields_when_idle(first);
    if (count > 0 && crowd->len > count && count < online && ranks_on_host <= online)
        report(why, crowd, SEVERITY_WARNING,
               intern_printf("%s are bound to the same %s, although the host has a CPU for each.", ranks,
                             format_plural(count, "CPU")),
               "Give each rank a core: `mpirun --bind-to core`, `srun --cpu-bind=cores`, or widen the job's CPU set "
               "(taskset, --cpuset-cpus).");
    else if (count > 0 && crowd->len > count)
        report(why, crowd, spins && lost_time(first) ? SEVERITY_WARNING : SEVERITY_NOTE,
               intern_printf("%s share %s%s.", ranks, format_plural(count, "CPU"),
                             spins ? ", and a waiting rank spins while the one it waits for has no CPU"
                                   : ", so they take turns"),
               spins ? "Run no more ranks than CPUs, or let idle ranks yield: OMPI_MCA_mpi_yield_when_idle=1, "
                       "I_MPI_WAIT_MODE=1, or MPICH built with ch3:sock."
                     : "For speed, run no more ranks than CPUs.");
    else if (quota > 0 && crowd->len > 1 && (int64_t)crowd->len * PERCENT > quota)
        report(
            why, crowd, spins && lost_time(first) ? SEVERITY_WARNING : SEVERITY_NOTE,
            intern_printf("%s share a cgroup that allows the time of %.2g CPUs, and are all stopped when it is spent.",
                          ranks, (double)quota / PERCENT),
            "Raise the container's CPU limit (`docker run --cpus`) to the number of ranks, or run fewer.");
}

static void check_host(struct why *why, const struct host *host)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) crowds = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    guint ranks_on_host = 0;
    FOR_EACH_POINTER(const struct process, process, host->processes) {
        const char *cpus = process_detail(process, "cpu", "affinity", "cpus");
        if (!cpus || !process->is_rank)
            continue;
        ranks_on_host += process->rank_base == host_process(host)->rank_base;
        const char *cgroup = process_detail(process, "cpu", "affinity", "cgroup");
        const char *name = intern_printf("%d %s %s", process->rank_base, cpus, cgroup ? cgroup : "");
        GPtrArray *crowd = g_hash_table_lookup(by_name, name);
        if (!crowd) {
            crowd = g_ptr_array_new();
            g_hash_table_insert(by_name, (void *)name, crowd);
            g_ptr_array_add(crowds, crowd);
        }
        g_ptr_array_add(crowd, (void *)process);
    }
    FOR_EACH_POINTER(const GPtrArray, crowd, crowds)
        check_crowd(why, crowd, ranks_on_host);
}

static void shared_cpus(struct why *why)
{
    FOR_EACH_POINTER(const struct host, host, why->run->hosts)
        check_host(why, host);
}
RUN_RULE(shared_cpus);

/* Whether other threads did most of the work, which a library's helpers do not, and kept being pushed off their CPU. */
static bool threads_competed(const struct process *process)
{
    const double others_ns = cpu_time(process, "process_ns") - cpu_time(process, "run_ns");
    const double preempted = cpu_time(process, "process_preempted") - cpu_time(process, "preempted");
    return others_ns >= busy_threads_ns && others_ns > 2 * cpu_time(process, "run_ns") &&
           preempted * longest_turn_ns >= others_ns;
}

/* With OMP_PROC_BIND or OMP_PLACES, the one CPU of the main thread says nothing about the others. */
static void crowded_threads(struct why *why, const struct process *process)
{
    const char *allowed = process_detail(process, "cpu", "affinity", "cpus");
    const int64_t count = cpu_number(process, "count");
    if (!allowed || count <= 0 || count >= cpu_number(process, "online") || process_setting(process, "OMP_PROC_BIND") ||
        process_setting(process, "OMP_PLACES"))
        return;
    const char *wanted = setting_value(process, "OMP_NUM_THREADS");
    const int64_t threads = wanted ? g_ascii_strtoll(wanted, NULL, 10) : 0;
    const bool competed = threads_competed(process);
    if (threads <= count && !competed)
        return;
    const char *cpus = format_plural(count, "CPU");
    const char *needed = threads > count ? intern_printf("%" G_GINT64_FORMAT, threads) : "THREADS";
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_BINDING,
            .severity = competed || lost_time(process) ? SEVERITY_WARNING : SEVERITY_NOTE,
            .confidence = threads > count ? CONFIRMED : SUSPECTED,
            .summary = threads > count
                           ? intern_printf("OMP_NUM_THREADS is %s, but each rank is bound to %s.", wanted, cpus)
                           : intern_printf("Each rank is bound to %s, for which its threads compete.", cpus),
            .fix = intern_printf("Give each rank a CPU for each thread: `mpirun --map-by slot:PE=%s` (or `--bind-to "
                                 "none`), `srun --cpus-per-task=%s`.",
                                 needed, needed),
        });
    finding_add_evidence(finding, "rank %d may run on CPUs %s", process->rank, allowed);
    if (competed)
        finding_add_evidence(finding, "its threads ran for %s, and were preempted %s",
                             format_duration(cpu_time(process, "process_ns")),
                             format_plural(cpu_time(process, "process_preempted"), "time"));
}
PROCESS_RULE(crowded_threads);

/* Lists of CPUs are written like those of ranks. */
static bool is_near(const char *cpus, const struct rdma_device *device)
{
    struct ranks local = {0};
    const bool is_known = *device->local_cpus && ranks_parse(&local, device->local_cpus, NULL);
    struct ranks own = {0};
    bool overlaps = !is_known || !ranks_parse(&own, cpus, NULL);
    FOR_EACH(const struct rank_range, range, own.ranges)
        for (int cpu = range->first; cpu <= MIN(range->last, MOST_CPUS) && !overlaps; cpu++)
            overlaps = ranks_contain(&local, cpu);
    ranks_clear(&local);
    ranks_clear(&own);
    return overlaps;
}

static void far_from_adapter(struct why *why, const struct process *process)
{
    const char *cpus = process_detail(process, "cpu", "affinity", "cpus");
    const struct rdma_device *far = NULL;
    const struct rdma_device *near = NULL;
    FOR_EACH_OF(rdma_device, device, process) {
        const bool is_used = bytes_sent_on_device(process, device->name) > 0;
        if (!cpus || (is_used && is_near(cpus, device)))
            return;
        if (is_used)
            far = device;
        else if (*device->local_cpus && active_port(process, device->name) && is_near(cpus, device))
            near = device;
    }
    if (!far || !near || far->product != near->product)
        return;
    struct finding *finding = why_add_finding(
        why, process,
        &(struct finding){
            .cause = CAUSE_BINDING,
            .severity = SEVERITY_NOTE,
            .confidence = SUSPECTED,
            .summary = intern_printf("These ranks use %s, on another NUMA node, although %s is next to their CPUs.",
                                     far->name, near->name),
            .fix = intern_printf("Give them %s (UCX_NET_DEVICES=%s:1), or bind them to CPUs %s.", near->name,
                                 shell_word(near->name), far->local_cpus),
        });
    finding_add_evidence(finding, "rank %d may run on CPUs %s; %s is local to %s", process->rank, cpus, far->name,
                         far->local_cpus);
}
PROCESS_RULE(far_from_adapter);

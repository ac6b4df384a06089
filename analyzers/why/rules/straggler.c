/* One rank or host makes the others wait; or they all wait, for a different rank at each step. */
#include "time/peers.h"

enum { RANKS_SHOWN = 3 };

/* A delay counts from this share of the working time plus a margin, which leaves out a short job's jitter. */
static const double LATE_SHARE = 0.1;
static const double NOTE_MARGIN_NS = 40 * MILLISECOND;
static const double WARNING_MARGIN_NS = 250 * MILLISECOND;
static const double IMBALANCE_SHARE = 0.2;

/* From this share of its delay, the time that a late rank was kept off the CPU is the likelier cause. */
static const double DESCHEDULED_SHARE = 0.5;

static bool is_late_by(const struct straggler *straggler, double margin_ns)
{
    return (double)straggler->delay_ns >= LATE_SHARE * (double)straggler->working_ns + margin_ns;
}

/* The one host that has all the late ranks and no other, if the job has several. */
static const struct host *slow_host(const struct run *run, const struct ranks *late)
{
    const struct host *host = run_process(run, ranks_first(late))->host;
    int64_t ranks = 0;
    FOR_EACH_POINTER(const struct process, process, host->processes) {
        if (process->is_rank && !ranks_contain(late, process->rank))
            return NULL;
        ranks += process->is_rank;
    }
    return ranks > 1 && ranks == ranks_count(late) ? host : NULL;
}

/* How long the late rank was kept off the CPU, if that may be why it was late; else 0. */
static uint64_t telling_descheduled_ns(const struct balance *balance, const struct straggler *straggler)
{
    const int index = balance_index(balance, straggler->process->rank);
    const uint64_t ns = g_array_index(balance->ranks, struct rank_time, index).split.descheduled_ns;
    return (double)ns >= DESCHEDULED_SHARE * (double)straggler->delay_ns ? ns : 0;
}

static const char *fix_for(const struct host *host, bool lacked_cpu)
{
    if (host)
        return intern_printf("Check %s for other load and a throttled CPU, or leave it out of the job.", host->name);
    if (lacked_cpu)
        return "Give the late ranks CPUs of their own: look for other load on their hosts. If they are still late, "
               "give them less of the work or I/O.";
    return "Share out what only the late ranks do, such as a serial phase or I/O, or give them less of the work. If "
           "the delay stays with the host when the ranks move, check that host for other load.";
}

static void add_straggler_evidence(struct finding *finding, const struct balance *balance, const struct ranks *late)
{
    int shown = 0;
    FOR_EACH(const struct straggler, straggler, balance->stragglers) {
        if (!ranks_contain(late, straggler->process->rank) || shown++ >= RANKS_SHOWN)
            continue;
        finding_add_evidence(
            finding, "rank %d on %s spent %s longer outside MPI than the typical rank (%.0f%% of its time)",
            straggler->process->rank, straggler->process->host->name, format_duration((double)straggler->delay_ns),
            percent((double)straggler->delay_ns, (double)straggler->working_ns));
    }
    const struct straggler *worst = &g_array_index(balance->stragglers, struct straggler, 0);
    if (telling_descheduled_ns(balance, worst))
        finding_add_evidence(finding, "rank %d was kept waiting for a CPU for %s", worst->process->rank,
                             format_duration((double)telling_descheduled_ns(balance, worst)));
    if (worst->op)
        finding_add_evidence(finding, "the others waited most in %s at %s", worst->op->name,
                             site_locate(worst->site)->text);
}

static bool report_stragglers(struct why *why, const struct balance *balance)
{
    struct ranks late = {0};
    double cost_ns = 0;
    bool serious = false;
    FOR_EACH(const struct straggler, straggler, balance->stragglers) {
        if (is_late_by(straggler, NOTE_MARGIN_NS)) {
            ranks_add(&late, straggler->process->rank);
            cost_ns += (double)straggler->cost_ns;
            serious |= is_late_by(straggler, WARNING_MARGIN_NS);
        }
    }
    if (!ranks_count(&late))
        return false;

    const struct straggler *worst = &g_array_index(balance->stragglers, struct straggler, 0);
    const struct host *host = slow_host(why->run, &late);
    const struct finding found = {
        .cause = CAUSE_STRAGGLER,
        .severity = serious ? SEVERITY_WARNING : SEVERITY_NOTE,
        .confidence = CONFIRMED,
        .summary = intern_printf("The others waited %s in all for %s.", format_duration(cost_ns),
                                 host ? intern_printf("the ranks on %s", host->name) : ranks_phrase(&late)),
        .fix = fix_for(host, telling_descheduled_ns(balance, worst)),
    };
    struct finding *finding = why_add_ranks_finding(why, &late, &found);
    add_straggler_evidence(finding, balance, &late);
    ranks_clear(&late);
    return true;
}

static void report_imbalance(struct why *why, const struct balance *balance)
{
    struct split total;
    const int ranks = balance_total(balance, &total);
    uint64_t waiting_ns = total.parts[PART_WAITING];
    FOR_EACH(const struct rank_time, rank, balance->ranks)
        waiting_ns = excess(waiting_ns, rank->open_call_ns);
    const double working_ns = (double)split_working_ns(&total);
    /* Ranks can only have waited for each other's computation if there was enough of it. */
    const bool explained = (double)total.parts[PART_COMPUTE] * ranks >= (double)waiting_ns;
    if (!explained || (double)waiting_ns < IMBALANCE_SHARE * working_ns + WARNING_MARGIN_NS * ranks)
        return;
    struct finding *finding = why_add_ranks_finding(
        why, &(struct ranks){0},
        &(struct finding){.cause = CAUSE_STRAGGLER,
                          .severity = SEVERITY_NOTE,
                          .confidence = SUSPECTED,
                          .summary = "The work is out of balance, but no one rank is the late one.",
                          .fix = "Even out the work within each step, or synchronise less often."});
    finding_add_evidence(finding, "the ranks waited for each other for %s in all, %.0f%% of their time",
                         format_duration((double)waiting_ns), percent((double)waiting_ns, working_ns));
}

static void find_stragglers(struct why *why)
{
    const struct balance *balance = why->balance;
    if (balance->has_mpi && !report_stragglers(why, balance))
        report_imbalance(why, balance);
}

RUN_RULE(find_stragglers);

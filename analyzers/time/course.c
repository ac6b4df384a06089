/* When things happened: the slowest operations, and how the run changed from its start to its end. */
#include "time/time.h"

enum { SLOWEST_KEPT = 20, INTERVALS = 40 };

static int compare_slowest(const void *a, const void *b)
{
    return COMPARE(((const struct slow_operation *)b)->operation->event.duration_ns,
                   ((const struct slow_operation *)a)->operation->event.duration_ns);
}

/* Start-up and finalize have their own lines, and a nested call would repeat the one around it. */
static bool is_worth_listing(const struct operation *operation, const struct timing_options *options)
{
    const struct op *op = operation->op;
    if (!op || op->role == FT_ROLE_INIT || op->role == FT_ROLE_FINALIZE || !timing_wants(options, op))
        return false;
    return !operation->inside || options->layers || options->operations;
}

void timing_add_slowest(struct timing *timing, const struct timing_options *options)
{
    timing->slowest = g_array_new(false, false, sizeof(struct slow_operation));
    FOR_EACH_POINTER(const struct process, process, timing->run->processes) {
        FOR_EACH(const struct operation, operation, process->slowest) {
            if (!process->selected || !is_worth_listing(operation, options))
                continue;
            const uint64_t start_ns = excess(operation->event.end_ns, operation->event.duration_ns);
            const struct slow_operation slow = {process, operation, run_time(timing->run, process->host, start_ns)};
            keep_first(timing->slowest, SLOWEST_KEPT, &slow, compare_slowest);
        }
    }
}

struct spreader {
    GArray *course;
    const struct rank_time *rank;
    const struct run *run;
};

static uint64_t rank_run_time(const struct spreader *spreader, uint64_t time_ns)
{
    return run_time(spreader->run, spreader->rank->process->host, time_ns);
}

/* Spreads what happened between two of a thread's points evenly over that time. */
static void spread(const struct spreader *spreader, const struct ft_timeline_point *from,
                   const struct ft_timeline_point *to)
{
    const uint64_t begin_ns = rank_run_time(spreader, MAX(from->time_ns, spreader->rank->begin_ns));
    const uint64_t end_ns = rank_run_time(spreader, MIN(to->time_ns, spreader->rank->end_ns));
    const struct rank_time *rank = spreader->rank;
    const uint64_t finalize_ns = rank->has_mpi && to->time_ns > rank->end_ns ? rank->split.parts[PART_FINALIZE] : 0;
    const double length_ns = (double)excess(MIN(to->time_ns, rank->end_ns), from->time_ns);
    const double call_ns = MIN((double)excess(to->call_ns, from->call_ns + finalize_ns), length_ns);
    struct interval *intervals = &g_array_index(spreader->course, struct interval, 0);

    for (uint64_t index = excess(begin_ns, intervals->start_ns) / intervals->length_ns;
         index < INTERVALS && intervals[index].start_ns < end_ns; index++) {
        struct interval *interval = &intervals[index];
        const uint64_t overlap_ns =
            excess(MIN(end_ns, interval->start_ns + interval->length_ns), MAX(begin_ns, interval->start_ns));
        const double share = ratio((double)overlap_ns, length_ns);
        interval->rank_ns += (double)overlap_ns;
        interval->call_ns += share * call_ns;
        interval->calls += share * (double)excess(to->calls, from->calls);
        interval->bytes += share * (double)excess(to->bytes, from->bytes);
    }
}

static void spread_rank(const struct spreader *spreader)
{
    FOR_EACH(const struct thread, thread, spreader->rank->process->threads) {
        if (thread->index != spreader->rank->thread)
            continue;
        const struct ft_timeline_point start = {.time_ns = spreader->rank->process->identity.started_ns};
        const struct ft_timeline_point *before = &start;
        FOR_EACH(const struct ft_timeline_point, point, thread->timeline) {
            spread(spreader, before, point);
            before = point;
        }
    }
}

void timing_add_course(struct timing *timing)
{
    timing->course = g_array_new(false, false, sizeof(struct interval));
    struct spreader spreader = {.course = timing->course, .run = timing->run};
    uint64_t begin_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    FOR_EACH(const struct rank_time, rank, timing->balance->ranks) {
        spreader.rank = rank;
        if (balance_counts(timing->balance, rank)) {
            begin_ns = MIN(begin_ns, rank_run_time(&spreader, rank->begin_ns));
            end_ns = MAX(end_ns, rank_run_time(&spreader, rank->end_ns));
        }
    }
    const uint64_t length_ns = excess(end_ns, begin_ns) / INTERVALS;
    if (!length_ns)
        return;
    for (uint64_t index = 0; index < INTERVALS; index++) {
        const struct interval interval = {.start_ns = begin_ns + index * length_ns, .length_ns = length_ns};
        g_array_append_val(timing->course, interval);
    }
    FOR_EACH(const struct rank_time, rank, timing->balance->ranks) {
        spreader.rank = rank;
        if (balance_counts(timing->balance, rank))
            spread_rank(&spreader);
    }
}

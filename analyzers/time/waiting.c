/*
 * Tells waiting from transfer, and finds who caused it.
 *
 * Ranks that block on each other, in a communicator's collectives or as peers, form a group. In a group, a rank that
 * computes for longer and is in calls for less is what the others wait for, whether directly or down a chain.
 */
#include "time/balance.h"

#include <math.h>

/* A rank is tied to a peer or communicator that blocked it for this share of what the worst one did. */
static const double TIE_SHARE = 0.1;

/* A straggler is late by at least this share of its working time, and then some. */
static const double STRAGGLER_SHARE = 0.05;
static const double STRAGGLER_MARGIN_NS = 10 * MILLISECOND;

/* Matching does not see polls or rooted collectives. Waiting counts as measured if it saw this share. */
static const double MEASURED_SHARE = 0.95;

/* A timed poll stands for about this many. A difference counts from this many standard errors of that sample. */
static const double SAMPLE_WEIGHT = 64;
static const double STANDARD_ERRORS = 3;

struct member {
    struct rank_time *rank;
    int group;
};

static int find_group(int *groups, int index)
{
    while (groups[index] != index) {
        groups[index] = groups[groups[index]];
        index = groups[index];
    }
    return index;
}

static void join(int *groups, int one, int other)
{
    groups[find_group(groups, one)] = find_group(groups, other);
}

static uint64_t blocked_on_peer_ns(const struct ft_event_traffic *traffic)
{
    return traffic->channel || traffic->paused ? 0 : traffic->send_ns + traffic->receive_ns;
}

/* Blocking for longer than this ties the rank to others. One that hardly blocks at all is tied only by them. */
static uint64_t tie_ns(const struct rank_time *rank)
{
    if ((double)split_communication_ns(&rank->split) < STRAGGLER_SHARE * (double)split_working_ns(&rank->split))
        return UINT64_MAX;
    uint64_t longest_ns = 0;
    FOR_EACH(const struct ft_event_communicator, communicator, rank->process->rows[FT_EVENT_communicator])
        longest_ns = MAX(longest_ns, communicator->collective_ns);
    FOR_EACH(const struct ft_event_traffic, traffic, rank->process->traffic)
        if (traffic->peer >= 0)
            longest_ns = MAX(longest_ns, blocked_on_peer_ns(traffic));
    return whole(TIE_SHARE * (double)longest_ns);
}

static void join_by_communicators(const struct balance *balance, const uint64_t *ties_ns, int *groups)
{
    /* For each communicator, a member that blocked in it. The late one itself did not, hence two passes. */
    g_autoptr(GHashTable) blocked = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct rank_time *ranks = &g_array_index(balance->ranks, struct rank_time, 0);
    FOR_EACH(struct rank_time, rank, balance->ranks) {
        const uint64_t least_ns = ties_ns[rank - ranks];
        FOR_EACH(const struct ft_event_communicator, communicator, rank->process->rows[FT_EVENT_communicator]) {
            const gint64 key = communicator_key(rank->process, communicator->context);
            if (communicator->collective_ns > least_ns && !g_hash_table_contains(blocked, &key))
                g_hash_table_insert(blocked, g_memdup2(&key, sizeof key), rank);
        }
    }
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        FOR_EACH(const struct ft_event_communicator, communicator, rank->process->rows[FT_EVENT_communicator]) {
            const gint64 key = communicator_key(rank->process, communicator->context);
            const struct rank_time *other = g_hash_table_lookup(blocked, &key);
            if (other)
                join(groups, (int)(rank - ranks), (int)(other - ranks));
        }
    }
}

static void join_by_peers(const struct balance *balance, const uint64_t *ties_ns, int *groups)
{
    for (guint index = 0; index < balance->ranks->len; index++) {
        const struct rank_time *rank = &g_array_index(balance->ranks, struct rank_time, index);
        const uint64_t least_ns = ties_ns[index];
        FOR_EACH(const struct ft_event_traffic, traffic, rank->process->traffic) {
            if (blocked_on_peer_ns(traffic) <= least_ns)
                continue;
            const int peer = balance_index(balance, process_peer_rank(rank->process, traffic->peer));
            if (peer >= 0)
                join(groups, (int)index, peer);
        }
    }
}

static uint64_t compute_ns(const struct rank_time *rank)
{
    return rank->split.parts[PART_COMPUTE];
}

/* Without the call that a hung or killed rank never left. */
static uint64_t finished_calls_ns(const struct rank_time *rank)
{
    return split_communication_ns(&rank->split) - rank->open_call_ns;
}

static bool is_work_of(const struct rank_time *rank, const struct usage *usage)
{
    return usage->thread == rank->thread && series_is_work(usage->series);
}

/*
 * The variance of a time that was scaled up from a sample of polls. One timed poll that lost its CPU for 10 ms moves
 * the total, and with it the rank's computation, by most of a second.
 */
static double sampling_variance(const struct usage *usage)
{
    const struct series *series = usage->series;
    if (!series->estimated || series->op->role != FT_ROLE_POLL)
        return 0;
    double variance = 0;
    for (unsigned index = 0; index < series->times.length; index++) {
        const double count = series->times.counts[index];
        const double ns = (double)ft_bucket_start(series->times.first + index);
        variance += count * MIN(count, SAMPLE_WEIGHT) * ns * ns;
    }
    return variance * ratio((double)usage->total_ns, (double)series->total_ns);
}

static double compute_variance(const struct rank_time *rank)
{
    double variance = 0;
    FOR_EACH(const struct usage, usage, rank->process->usage)
        if (is_work_of(rank, usage))
            variance += sampling_variance(usage);
    return variance;
}

/* How long `late` held `rank` up. Computing on after the last call, or simply having fewer calls, is not lateness. */
static uint64_t held_up_ns(const struct rank_time *rank, const struct rank_time *late)
{
    return MIN(excess(compute_ns(late), compute_ns(rank)), excess(finished_calls_ns(rank), finished_calls_ns(late)));
}

static int compare_members(const void *a, const void *b)
{
    const struct member *first = a;
    const struct member *second = b;
    if (first->group != second->group)
        return COMPARE(first->group, second->group);
    return COMPARE(compute_ns(first->rank), compute_ns(second->rank));
}

/* Group by group, least computation first. */
static GArray *find_members(const struct balance *balance)
{
    const int count = (int)balance->ranks->len;
    g_autofree int *groups = g_new(int, count);
    g_autofree uint64_t *ties_ns = g_new(uint64_t, count);
    for (int index = 0; index < count; index++) {
        groups[index] = index;
        ties_ns[index] = tie_ns(&g_array_index(balance->ranks, struct rank_time, index));
    }
    join_by_communicators(balance, ties_ns, groups);
    join_by_peers(balance, ties_ns, groups);

    GArray *members = g_array_new(false, false, sizeof(struct member));
    for (int index = 0; index < count; index++) {
        const struct member member = {&g_array_index(balance->ranks, struct rank_time, index),
                                      find_group(groups, index)};
        if (member.rank->has_mpi)
            g_array_append_val(members, member);
    }
    g_array_sort(members, compare_members);
    return members;
}

static bool is_matched(const struct balance *balance)
{
    return balance->matching && !balance->matching->incomplete;
}

/* The most that a rank can have waited. */
static uint64_t waiting_limit_ns(const struct balance *balance, const struct rank_time *rank)
{
    const uint64_t blocked_ns = rank->split.parts[PART_TRANSFER];
    if (!is_matched(balance))
        return blocked_ns;
    return excess(blocked_ns, balance->matching->transfer_ns[balance_index(balance, rank->process->rank)]);
}

/* Each step up in computation is waited out by the ranks below it, and charged in equal shares to those above. */
static void blame_group(struct balance *balance, const struct member *members, guint count)
{
    const struct rank_time *last = members[count - 1].rank;
    const struct rank_time *typical = members[(count - 1) / 2].rank;
    const double typical_variance = compute_variance(typical);
    double waiters = 0;
    double cost_ns = 0;
    for (guint index = 1; index < count; index++) {
        struct rank_time *below = members[index - 1].rank;
        const struct rank_time *rank = members[index].rank;
        below->steady_ns = MIN(held_up_ns(below, last), waiting_limit_ns(balance, below));
        waiters += ratio((double)below->steady_ns, (double)(compute_ns(last) - compute_ns(below)));
        cost_ns += (double)(compute_ns(rank) - compute_ns(below)) * waiters / (count - index);

        const struct straggler straggler = {.process = rank->process,
                                            .cost_ns = whole(cost_ns),
                                            .delay_ns = MIN(held_up_ns(typical, rank), typical->steady_ns),
                                            .working_ns = split_working_ns(&rank->split)};
        if ((double)straggler.delay_ns >= STRAGGLER_SHARE * (double)straggler.working_ns + STRAGGLER_MARGIN_NS &&
            (double)straggler.delay_ns > STANDARD_ERRORS * sqrt(typical_variance + compute_variance(rank)))
            g_array_append_val(balance->stragglers, straggler);
    }
}

static bool is_collective_work(const struct rank_time *rank, const struct usage *usage)
{
    return is_work_of(rank, usage) && op_synchronises(usage->series->op);
}

/*
 * For each series of synchronising collectives, what one costs when nobody is late. The last of N ranks to arrive
 * does not wait, whoever it is, so that is the time of the fastest Nth of the calls.
 */
static GHashTable *find_unhindered_times(const struct balance *balance)
{
    GHashTable *times = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        FOR_EACH(const struct usage, usage, rank->process->usage) {
            if (!is_collective_work(rank, usage))
                continue;
            double *callers = g_hash_table_lookup(times, usage->series);
            if (!callers) {
                callers = g_new0(double, 1);
                g_hash_table_insert(times, (gpointer)usage->series, callers);
            }
            ++*callers;
        }
    }
    GHashTableIter entries;
    gpointer series;
    gpointer value;
    g_hash_table_iter_init(&entries, times);
    while (g_hash_table_iter_next(&entries, &series, &value)) {
        const double callers = *(double *)value;
        *(double *)value = (double)distribution_quantile(&((const struct series *)series)->times, 0.5 / callers);
    }
    return times;
}

static uint64_t collective_waiting_ns(const struct rank_time *rank, GHashTable *unhindered_times)
{
    uint64_t waiting_ns = 0;
    FOR_EACH(const struct usage, usage, rank->process->usage) {
        if (!is_collective_work(rank, usage))
            continue;
        const double *unhindered_ns = g_hash_table_lookup(unhindered_times, usage->series);
        waiting_ns += excess(usage->total_ns, whole(*unhindered_ns * (double)usage->count));
    }
    return waiting_ns;
}

static void move_transfer_to_waiting(struct balance *balance)
{
    g_autoptr(GHashTable) unhindered_times = find_unhindered_times(balance);
    double all_seen_ns = 0;
    double all_ns = 0;
    for (guint index = 0; index < balance->ranks->len; index++) {
        struct rank_time *rank = &g_array_index(balance->ranks, struct rank_time, index);
        const uint64_t seen_ns =
            is_matched(balance) ? balance->matching->waited_ns[index] : collective_waiting_ns(rank, unhindered_times);
        const uint64_t waiting_ns = MIN(rank->split.parts[PART_TRANSFER], MAX(rank->steady_ns, seen_ns));
        rank->split.parts[PART_TRANSFER] -= waiting_ns;
        rank->split.parts[PART_WAITING] += waiting_ns;
        all_seen_ns += (double)seen_ns;
        all_ns += (double)waiting_ns;
    }
    balance->estimated = !is_matched(balance) || all_seen_ns < MEASURED_SHARE * all_ns;
}

/* How much longer the ranks that were held up spent in a series, on average, than the stragglers did. */
struct surplus {
    double ns, variance;
};

/* The series with the largest surplus that sampling does not explain. */
static const struct series *where_waited(const struct balance *balance, GHashTable *stragglers)
{
    g_autoptr(GHashTable) surpluses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const double late = g_hash_table_size(stragglers);
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        const double share =
            1 / (g_hash_table_contains(stragglers, rank->process) ? -late : balance->ranks->len - late);
        FOR_EACH(const struct usage, usage, rank->process->usage) {
            if (!is_work_of(rank, usage))
                continue;
            struct surplus *surplus = g_hash_table_lookup(surpluses, usage->series);
            if (!surplus) {
                surplus = g_new0(struct surplus, 1);
                g_hash_table_insert(surpluses, (gpointer)usage->series, surplus);
            }
            surplus->ns += share * (double)usage->total_ns;
            surplus->variance += share * share * sampling_variance(usage);
        }
    }
    const struct series *worst = NULL;
    double worst_ns = 0;
    GHashTableIter entries;
    gpointer series;
    gpointer value;
    g_hash_table_iter_init(&entries, surpluses);
    while (g_hash_table_iter_next(&entries, &series, &value)) {
        const struct surplus *surplus = value;
        const double certain_ns = surplus->ns - STANDARD_ERRORS * sqrt(surplus->variance);
        if (certain_ns > worst_ns) {
            worst_ns = certain_ns;
            worst = series;
        }
    }
    return worst;
}

static void name_the_call(struct balance *balance)
{
    g_autoptr(GHashTable) stragglers = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct straggler, straggler, balance->stragglers)
        g_hash_table_add(stragglers, (gpointer)straggler->process);
    const struct series *series = where_waited(balance, stragglers);
    if (!series)
        return;
    FOR_EACH(struct straggler, straggler, balance->stragglers) {
        straggler->op = series->op;
        straggler->site = series->site;
    }
}

static int compare_stragglers(const void *a, const void *b)
{
    return COMPARE(((const struct straggler *)b)->cost_ns, ((const struct straggler *)a)->cost_ns);
}

void balance_find_waiting(struct balance *balance)
{
    g_autoptr(GArray) found = find_members(balance);
    const struct member *members = (const struct member *)(void *)found->data;
    for (guint first = 0, end = 0; first < found->len; first = end) {
        while (end < found->len && members[end].group == members[first].group)
            end++;
        blame_group(balance, &members[first], end - first);
    }
    move_transfer_to_waiting(balance);
    g_array_sort(balance->stragglers, compare_stragglers);
    if (balance->stragglers->len)
        name_the_call(balance);
}

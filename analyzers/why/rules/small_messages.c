/* Most communication time goes to very many small messages to the same peers. */
#include "time/balance.h"
#include "why/why.h"

enum { SMALL_BYTES = 256, FEWEST_TO_A_PEER = 10000 };

static const double NEARLY_ALL = 0.9;
static const double COMMUNICATION_SHARE = 0.5;
static const double WORKING_SHARE = 0.2;

struct sizes {
    double small_sends, small_bytes, bytes;
    double small_ns; /* in sends and receives of small messages */
    double wait_ns;  /* in calls that complete requests of any size */
    const struct series *busiest;
};

static void add_series(struct sizes *sizes, const struct series *series)
{
    const enum ft_role role = series->op->role;
    if (role == FT_ROLE_WAIT || role == FT_ROLE_POLL)
        sizes->wait_ns += (double)series->total_ns;
    if (role == FT_ROLE_SEND || role == FT_ROLE_COLLECTIVE || role == FT_ROLE_ONE_SIDED)
        sizes->bytes += (double)series->bytes;
    if (series->size_class < 0 || series->size_class > (int)ft_size_class_of(SMALL_BYTES))
        return;
    if (role == FT_ROLE_SEND || role == FT_ROLE_RECEIVE)
        sizes->small_ns += (double)series->total_ns;
    if (role != FT_ROLE_SEND)
        return;
    sizes->small_sends += (double)series->count;
    sizes->small_bytes += (double)series->bytes;
    if (!sizes->busiest || series->count > sizes->busiest->count)
        sizes->busiest = series;
}

static bool floods_a_peer(const struct process *process)
{
    FOR_EACH(const struct ft_event_traffic, traffic, process->traffic)
        if (!traffic->channel && !traffic->paused && traffic->peer >= 0 && traffic->sent >= FEWEST_TO_A_PEER &&
            traffic->sent_bytes / traffic->sent <= SMALL_BYTES)
            return true;
    return false;
}

static void find_small_messages(struct why *why)
{
    struct sizes sizes = {0};
    FOR_EACH_POINTER(const struct series, series, why->run->series)
        if (series_is_work(series) && series->op->layer == FT_LAYER_MPI)
            add_series(&sizes, series);
    if (!sizes.busiest || sizes.small_sends < FEWEST_TO_A_PEER)
        return;

    const struct balance *balance = why->balance;
    struct split total;
    balance_total(balance, &total);
    const double waits_ns = sizes.small_bytes >= NEARLY_ALL * sizes.bytes ? sizes.wait_ns : 0;
    const double spent_ns = sizes.small_ns + waits_ns - (double)total.parts[PART_WAITING];
    const double communication_ns = (double)split_communication_ns(&total);
    if (spent_ns < COMMUNICATION_SHARE * communication_ns ||
        spent_ns < WORKING_SHARE * (double)split_working_ns(&total))
        return;

    /* A note: a latency benchmark does this on purpose. */
    const struct finding found = {
        .cause = CAUSE_SMALL_MESSAGES,
        .severity = SEVERITY_NOTE,
        .confidence = CONFIRMED,
        .summary = intern_printf("%.0f%% of communication time goes to small messages to the same peers.",
                                 percent(spent_ns, communication_ns)),
        .fix = "Pack the messages for one peer into fewer, larger ones.",
    };
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        struct finding *finding = floods_a_peer(process) ? why_add_finding(why, process, &found) : NULL;
        if (!finding)
            continue;
        finding_add_evidence(finding, "%s of %s on average took %s", format_plural(whole(sizes.small_sends), "message"),
                             format_bytes(sizes.small_bytes / sizes.small_sends), format_duration(spent_ns));
        finding_add_evidence(finding, "most came from %s at %s", sizes.busiest->op->name,
                             site_locate(sizes.busiest->site)->text);
    }
}

RUN_RULE(find_small_messages);

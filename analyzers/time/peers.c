#include "time/peers.h"

static int compare_ends(const void *a, const void *b)
{
    const struct pair *first = a;
    const struct pair *second = b;
    if (first->from != second->from)
        return COMPARE(first->from, second->from);
    return first->to != second->to ? COMPARE(first->to, second->to) : g_strcmp0(first->address, second->address);
}

/* What the program itself asked for, rather than what a layer did to carry it. */
static bool is_programs(const struct rank_time *rank, const struct ft_event_traffic *traffic)
{
    if (traffic->paused || (traffic->channel && traffic->enclosing))
        return false;
    const struct channel *channel = process_channel(rank->process, traffic->channel);
    return !traffic->channel || (channel && channel->layer != FT_LAYER_SOCKETS);
}

struct collector {
    const struct balance *balance;
    const struct process *process;
    enum fabric within_host, between_hosts;
};

static enum fabric fabric_in(const struct why *why, const struct process *process, enum scope scope)
{
    const struct path *path = why ? why_path_of(why, process, scope) : NULL;
    return path ? path->fabric : FABRIC_OTHER;
}

static void find_rank(const struct collector *collector, int32_t peer, struct pair *pair)
{
    pair->to = process_peer_rank(collector->process, peer);
    const int index = balance_index(collector->balance, pair->to);
    const bool local = index < 0 ? peer == FT_PEER_THIS_HOST
                                 : g_array_index(collector->balance->ranks, struct rank_time, index).process->host ==
                                       collector->process->host;
    pair->fabric = local ? collector->within_host : collector->between_hosts;
    if (pair->to == pair->from)
        pair->fabric = FABRIC_SELF;
}

static void find_address(const struct collector *collector, int32_t id, struct pair *pair)
{
    const struct peer *peer = process_peer(collector->process, id);
    const bool local = peer ? peer->local : id == FT_PEER_THIS_HOST;
    pair->to = FT_PEER_NONE;
    pair->address = peer ? peer->address : NULL;
    pair->fabric = local ? collector->within_host : collector->between_hosts;
    if (pair->fabric == FABRIC_OTHER && !peer)
        pair->fabric = collector->within_host;
}

/* Appends a process's rows, in order, with those for one peer merged. */
static void append_merged(GArray *pairs, GArray *rows)
{
    g_array_sort(rows, compare_ends);
    FOR_EACH(const struct pair, row, rows) {
        struct pair *last = pairs->len ? &g_array_index(pairs, struct pair, pairs->len - 1) : NULL;
        if (last && compare_ends(last, row) == 0) {
            last->count += row->count;
            last->bytes += row->bytes;
            last->blocked_ns += row->blocked_ns;
        } else {
            g_array_append_vals(pairs, row, 1);
        }
    }
}

/* A rank's blocking, less the share that it spent waiting for ranks that compute for longer. */
static double unhindered_ns(const struct balance *balance, const struct pair *pair)
{
    const struct rank_time *rank = &g_array_index(balance->ranks, struct rank_time, balance_index(balance, pair->from));
    return (double)pair->blocked_ns *
           (1 - ratio((double)rank->steady_ns, (double)split_communication_ns(&rank->split)));
}

static void join_directions(const struct balance *balance, GArray *pairs)
{
    FOR_EACH(struct pair, pair, pairs) {
        const struct pair key = {.from = pair->to, .to = pair->from};
        const struct pair *back =
            pair->to == pair->from ? NULL : bsearch(&key, pairs->data, pairs->len, sizeof key, compare_ends);
        const double own_ns = unhindered_ns(balance, pair);
        const double other_ns = back ? unhindered_ns(balance, back) : own_ns;
        pair->both_count = pair->count + (back ? back->count : 0);
        pair->both_bytes = pair->bytes + (back ? back->bytes : 0);
        pair->transfer_ns = whole(MIN(own_ns, other_ns));
    }
}

GArray *peers_collect(const struct balance *balance, const struct why *why)
{
    GArray *pairs = g_array_new(false, false, sizeof(struct pair));
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct pair));
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        const struct process *process = rank->process;
        const struct collector collector = {balance, process, fabric_in(why, process, SCOPE_WITHIN_HOST),
                                            fabric_in(why, process, SCOPE_BETWEEN_HOSTS)};
        g_array_set_size(rows, 0);
        FOR_EACH(const struct ft_event_traffic, traffic, process->traffic) {
            if (!is_programs(rank, traffic))
                continue;
            struct pair row = {.from = process->rank,
                               .count = traffic->sent,
                               .bytes = traffic->sent_bytes,
                               .blocked_ns = traffic->send_ns + traffic->receive_ns};
            if (traffic->channel)
                find_address(&collector, traffic->peer, &row);
            else
                find_rank(&collector, traffic->peer, &row);
            g_array_append_val(rows, row);
        }
        append_merged(pairs, rows);
    }
    join_directions(balance, pairs);
    return pairs;
}

static int compare_weights(const void *a, const void *b)
{
    const struct pair *first = a;
    const struct pair *second = b;
    return first->bytes != second->bytes ? COMPARE(second->bytes, first->bytes) : COMPARE(second->count, first->count);
}

static bool is_listed(const struct run *run, const struct pair *pair)
{
    return pair->count && run_process(run, pair->from)->selected;
}

GArray *peers_heaviest(const struct run *run, const GArray *pairs, guint limit)
{
    GArray *heaviest = g_array_new(false, false, sizeof(struct pair));
    FOR_EACH(const struct pair, pair, pairs) {
        if (!is_listed(run, pair))
            continue;
        if (limit)
            keep_first(heaviest, limit, pair, compare_weights);
        else
            g_array_append_vals(heaviest, pair, 1);
    }
    g_array_sort(heaviest, compare_weights);
    return heaviest;
}

double pair_sending_ns(const struct pair *pair)
{
    return (double)pair->transfer_ns * ratio((double)pair->count, (double)pair->both_count);
}

void peers_by_fabric(const struct run *run, const GArray *pairs, struct fabric_time totals[FABRIC_COUNT])
{
    memset(totals, 0, FABRIC_COUNT * sizeof *totals);
    FOR_EACH(const struct pair, pair, pairs) {
        if (!is_listed(run, pair))
            continue;
        totals[pair->fabric].count += pair->count;
        totals[pair->fabric].bytes += pair->bytes;
        totals[pair->fabric].transfer_ns += pair_sending_ns(pair);
    }
}

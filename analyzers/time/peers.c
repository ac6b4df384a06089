#include "time/peers.h"

/* A traffic row of the program's, by whom it is with. */
struct entry {
    int32_t peer; /* MPI's rank in the run, or a lower layer's id */
    uint32_t row : 31, below_mpi : 1;
};

/* A process's entries, in order. */
struct contacts {
    const struct rank_time *rank;
    struct entry *first, *end;
    const struct entry *next; /* its peers ask for their rows in ascending order, so the search goes on from here */
    double unhindered;        /* the share of its blocking that was not for ranks that compute for longer */
};

/* What the program itself asked for, rather than what a layer did to carry it. */
static bool is_programs(const struct process *process, const struct ft_event_traffic *traffic)
{
    if (traffic->paused || !traffic->channel)
        return !traffic->paused;
    const struct channel *channel = traffic->enclosing ? NULL : process_channel(process, traffic->channel);
    return channel && channel->layer != FT_LAYER_SOCKETS;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = a;
    const struct entry *second = b;
    return first->below_mpi != second->below_mpi ? COMPARE(first->below_mpi, second->below_mpi)
                                                 : COMPARE(first->peer, second->peer);
}

static struct contacts contacts_of(const struct rank_time *rank)
{
    const struct process *process = rank->process;
    struct entry *entries = g_new(struct entry, process->traffic->len + 1);
    size_t count = 0;
    for (guint row = 0; row < process->traffic->len; row++) {
        const struct ft_event_traffic *traffic = &g_array_index(process->traffic, struct ft_event_traffic, row);
        if (is_programs(process, traffic))
            entries[count++] =
                (struct entry){traffic->channel ? traffic->peer : process_peer_rank(process, traffic->peer), row,
                               traffic->channel != 0};
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    const double hindered = ratio((double)rank->steady_ns, (double)split_communication_ns(&rank->split));
    return (struct contacts){rank, entries, entries + count, entries, 1 - hindered};
}

/* Adds up the rows that are with the same peer as `key`, from `entry` on, and returns the entry after them. */
static const struct entry *add_rows(const struct contacts *contacts, const struct entry *entry, const struct entry *key,
                                    struct pair *pair)
{
    for (; entry < contacts->end && compare_entries(entry, key) == 0; entry++) {
        const struct ft_event_traffic *traffic =
            &g_array_index(contacts->rank->process->traffic, struct ft_event_traffic, entry->row);
        pair->count += traffic->sent;
        pair->bytes += traffic->sent_bytes;
        pair->blocked_ns += traffic->send_ns + traffic->receive_ns;
    }
    return entry;
}

/*
 * When both ends send, each is blocked for the transfers and for the other's lateness, so the lesser time is the better
 * guess. A sender that hears nothing back may return before its message has left, so there it is the greater.
 */
static void add_other_end(struct pair *pair, const struct contacts *own, struct contacts *other)
{
    struct pair back = {0};
    if (other && other != own) {
        const struct entry key = {.peer = pair->from};
        while (other->next < other->end && compare_entries(other->next, &key) < 0)
            other->next++;
        add_rows(other, other->next, &key, &back);
    }
    const double own_ns = (double)pair->blocked_ns * own->unhindered;
    const double other_ns = other ? (double)back.blocked_ns * other->unhindered : 0;
    pair->both_count = pair->count + back.count;
    pair->both_bytes = pair->bytes + back.bytes;
    pair->transfer_ns = whole(pair->count && back.count ? MIN(own_ns, other_ns) : MAX(own_ns, other_ns));
}

static enum fabric fabric_in(const struct why *why, const struct process *process, enum scope scope)
{
    const struct path *path = why ? why_path_of(why, process, scope) : NULL;
    return path ? path->fabric : FABRIC_OTHER;
}

struct walk {
    const struct balance *balance;
    struct contacts *contacts; /* in the order of the balance's ranks */
    const struct why *why;
    pair_visitor *visit;
    void *data;
};

static void visit_process(const struct walk *walk, const struct contacts *own)
{
    const struct process *process = own->rank->process;
    const enum fabric within_host = fabric_in(walk->why, process, SCOPE_WITHIN_HOST);
    const enum fabric between_hosts = fabric_in(walk->why, process, SCOPE_BETWEEN_HOSTS);
    for (const struct entry *next = own->first; next < own->end;) {
        const struct entry entry = *next;
        struct pair pair = {.from = process->rank, .to = entry.below_mpi ? FT_PEER_NONE : entry.peer};
        next = add_rows(own, next, &entry, &pair);
        const int index = pair.to < 0 ? -1 : balance_index(walk->balance, pair.to);
        struct contacts *other = index < 0 ? NULL : &walk->contacts[index];
        const struct peer *peer = entry.below_mpi ? process_peer(process, entry.peer) : NULL;

        /* A peer of unknown whereabouts is on another host, if any was used. */
        bool local = entry.peer == FT_PEER_THIS_HOST || between_hosts == FABRIC_OTHER;
        if (other)
            local = other->rank->process->host == process->host;
        else if (peer)
            local = peer->local;
        pair.fabric = local ? within_host : between_hosts;
        if (other == own)
            pair.fabric = FABRIC_SELF;
        pair.address = peer ? peer->address : NULL;
        pair.folded = !entry.below_mpi && entry.peer < 0;
        add_other_end(&pair, own, other);
        walk->visit(&pair, walk->data);
    }
}

void peers_visit(const struct balance *balance, const struct why *why, pair_visitor *visit, void *data)
{
    const guint count = balance->ranks->len;
    g_autofree struct contacts *contacts = g_new(struct contacts, count);
    for (guint index = 0; index < count; index++)
        contacts[index] = contacts_of(&g_array_index(balance->ranks, struct rank_time, index));
    const struct walk walk = {balance, contacts, why, visit, data};
    for (guint index = 0; index < count; index++)
        visit_process(&walk, &contacts[index]);
    for (guint index = 0; index < count; index++)
        g_free(contacts[index].first);
}

double pair_sending_ns(const struct pair *pair)
{
    return (double)pair->transfer_ns * ratio((double)pair->count, (double)pair->both_count);
}

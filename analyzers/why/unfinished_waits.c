/* Whom each blocked rank waits for: the peers of its requests, or the members that its collective lacks. */
#include "why/unfinished.h"

#include "time/balance.h"

/* One communicator over all its members. A set of ranks is shared by all who wait for it, so the cost stays linear. */
struct communicator {
    gint64 key;
    uint64_t most, least; /* collectives entered */
    const struct op *usual;
    int lead;             /* of `usual` in the vote among those that entered `most` */
    int64_t waiting;      /* members that are blocked in collective number `most` */
    bool behind_may_come; /* not all of `behind` are finalising or gone */
    struct ranks behind;  /* those that have not entered number `most`, or entered another kind */
    struct ranks last;    /* those that entered `least` */
};

struct waits {
    GArray *places;
    GHashTable *communicators;
    struct ranks outside, not_finalizing;
};

static void communicator_free(void *data)
{
    struct communicator *communicator = data;
    ranks_clear(&communicator->behind);
    ranks_clear(&communicator->last);
    g_free(communicator);
}

void waits_free(struct waits *waits)
{
    FOR_EACH(struct place, place, waits->places)
        g_clear_pointer(&place->peers, g_array_unref);
    g_hash_table_unref(waits->communicators);
    ranks_clear(&waits->outside);
    ranks_clear(&waits->not_finalizing);
    g_free(waits);
}

static struct communicator *communicator_of(struct waits *waits, const struct process *process, uint32_t context)
{
    const gint64 key = communicator_key(process, context);
    struct communicator *communicator = g_hash_table_lookup(waits->communicators, &key);
    if (!communicator) {
        communicator = g_new0(struct communicator, 1);
        *communicator = (struct communicator){.key = key, .least = UINT64_MAX};
        g_hash_table_insert(waits->communicators, &communicator->key, communicator);
    }
    return communicator;
}

static void count_entered(struct communicator *communicator, const struct ft_event_communicator *row,
                          const struct op *op)
{
    communicator->least = MIN(communicator->least, row->entered);
    if (row->entered < communicator->most)
        return;
    if (row->entered > communicator->most || !communicator->lead) {
        communicator->most = row->entered;
        communicator->usual = op;
        communicator->lead = 0;
    }
    communicator->lead += op == communicator->usual ? 1 : -1;
}

/* Some collectives are called under two names, one on each side. */
static bool ops_differ(const struct op *a, const struct op *b)
{
    return a && b && a != b && !g_str_has_prefix(a->name, "MPI_Comm_") && !g_str_has_prefix(b->name, "MPI_Comm_");
}

static bool is_behind(const struct communicator *communicator, const struct process *process,
                      const struct ft_event_communicator *row)
{
    return row->entered < communicator->most || ops_differ(process_op(process, row->op), communicator->usual);
}

static const GArray *rows_of(const struct place *place)
{
    return place->process->rows[FT_EVENT_communicator];
}

static void gather_members(struct waits *waits)
{
    FOR_EACH(const struct place, place, waits->places)
        FOR_EACH(const struct ft_event_communicator, row, rows_of(place))
            count_entered(communicator_of(waits, place->process, row->context), row,
                          process_op(place->process, row->op));
    FOR_EACH(const struct place, place, waits->places) {
        const int rank = place->process->rank;
        const bool is_leaving = place->activity == ACTIVITY_FINALIZING || place->activity == ACTIVITY_DONE;
        if (place->activity == ACTIVITY_OUTSIDE)
            ranks_add(&waits->outside, rank);
        if (!is_leaving)
            ranks_add(&waits->not_finalizing, rank);
        FOR_EACH(const struct ft_event_communicator, row, rows_of(place)) {
            struct communicator *communicator = communicator_of(waits, place->process, row->context);
            if (is_behind(communicator, place->process, row)) {
                ranks_add(&communicator->behind, rank);
                communicator->behind_may_come |= !is_leaving;
            }
            if (row->entered == communicator->least)
                ranks_add(&communicator->last, rank);
        }
    }
}

static void wait_in_collective(struct waits *waits, struct place *place, uint32_t context, int32_t number)
{
    struct communicator *communicator = communicator_of(waits, place->process, context);
    if (number == (int32_t)(communicator->most & INT32_MAX)) {
        if (ranks_contain(&communicator->behind, place->process->rank) || !ranks_count(&communicator->behind))
            return;
        place->group = &communicator->behind;
        communicator->waiting++;
    } else if (number > (int32_t)(communicator->least & INT32_MAX)) {
        place->group = &communicator->last;
    }
}

static bool uses_one_sided(const struct process *process)
{
    FOR_EACH(const struct usage, usage, process->usage)
        if (usage->series->op->layer == FT_LAYER_MPI && usage->series->op->role == FT_ROLE_ONE_SIDED)
            return true;
    return false;
}

/* How many more messages `from` has sent to `to` than `to` has received. */
static uint64_t in_flight(const struct process *from, const struct process *to)
{
    uint64_t sent = 0;
    uint64_t received = 0;
    if (!from || !to)
        return 0;
    FOR_EACH(const struct ft_event_traffic, row, from->traffic)
        sent += !row->channel && row->peer == to->rank - to->rank_base ? row->sent : 0;
    FOR_EACH(const struct ft_event_traffic, row, to->traffic)
        received += !row->channel && row->peer == from->rank - from->rank_base ? row->received : 0;
    /* One-sided accesses count as sent, and nobody receives them. */
    return sent > received && !uses_one_sided(from) ? sent - received : 0;
}

static void wait_for_peer(struct place *place, int32_t peer)
{
    const int rank = process_peer_rank(place->process, peer);
    place->waits_for_any |= peer == FT_PEER_ANY;
    if (rank < 0)
        return;
    if (!place->peers)
        place->peers = g_array_new(FALSE, FALSE, sizeof rank);
    g_array_append_val(place->peers, rank);
}

/* MPI does not say which of a wait's requests are done, but the peers' counts tell which are likely not to be. */
enum suspicion { NEVER_SENT, NEVER_RECEIVED, ANY_REQUEST };

static bool is_suspect(const struct run *run, const struct process *process, const struct op *op, int32_t peer,
                       enum suspicion suspicion)
{
    const struct process *other = run_process(run, process_peer_rank(process, peer));
    if (suspicion == NEVER_SENT)
        return op->role == FT_ROLE_RECEIVE && !in_flight(other, process);
    return suspicion == ANY_REQUEST || (op->role != FT_ROLE_RECEIVE && in_flight(process, other));
}

static void wait_for_requests(const struct run *run, struct waits *waits, struct place *place, enum suspicion suspicion)
{
    const struct process *process = place->process;
    FOR_EACH(const struct ft_event_awaited, row, process->rows[FT_EVENT_awaited]) {
        if (row->thread != place->thread->index)
            continue;
        const struct op *op = process_op(process, row->op);
        if (!op)
            return;
        if (op->role == FT_ROLE_COLLECTIVE && !place->group)
            wait_in_collective(waits, place, row->context, row->tag);
        else if (is_suspect(run, process, op, row->peer, suspicion))
            wait_for_peer(place, row->peer);
    }
}

static void find_waits_of(const struct run *run, struct waits *waits, struct place *place)
{
    const struct ft_event_thread *row = &place->thread->row;
    if (g_str_has_prefix(place->op->name, "MPI_Wait") || g_str_has_prefix(place->op->name, "MPI_Test")) {
        for (enum suspicion suspicion = NEVER_SENT; suspicion <= ANY_REQUEST; suspicion++)
            if (!place->peers && !place->group && !place->waits_for_any)
                wait_for_requests(run, waits, place, suspicion);
    } else if (place->op->role == FT_ROLE_COLLECTIVE) {
        wait_in_collective(waits, place, row->context, row->tag);
    } else if (place->op->role != FT_ROLE_INIT && place->op->role != FT_ROLE_ABORT &&
               place->op->role != FT_ROLE_OTHER) {
        wait_for_peer(place, row->peer);
    }
    if (place->peers && place->op->role != FT_ROLE_SEND)
        place->unmatched = in_flight(run_process(run, g_array_index(place->peers, int, 0)), place->process);
    if (place->waits_for_any && !place->group && ranks_count(&waits->outside))
        place->group = &waits->outside;
}

/* Of two sides that disagree about a collective, the smaller is the odd one. */
static void blame_by_collectives(struct waits *waits, struct place *place)
{
    FOR_EACH(const struct ft_event_communicator, row, rows_of(place)) {
        const struct communicator *communicator = communicator_of(waits, place->process, row->context);
        if (!communicator->waiting || place->blame < BLAME_MISMATCH)
            continue;
        const bool few_wait = communicator->waiting < ranks_count(&communicator->behind);
        if (place->group == &communicator->behind && few_wait && !communicator->behind_may_come) {
            place->blame = BLAME_EXTRA;
        } else if (is_behind(communicator, place->process, row) && !few_wait) {
            place->collective = communicator->usual;
            if (row->entered == communicator->most)
                place->blame = BLAME_MISMATCH;
        }
    }
}

struct waits *find_waits(const struct run *run, GArray *places)
{
    struct waits *waits = g_new0(struct waits, 1);
    waits->places = places;
    waits->communicators = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, communicator_free);
    gather_members(waits);
    FOR_EACH(struct place, place, places)
        if (is_blocked(place) && place->op->layer == FT_LAYER_MPI && place->blame == BLAME_NONE)
            find_waits_of(run, waits, place);
    FOR_EACH(struct place, place, places)
        blame_by_collectives(waits, place);
    blame_by_waits(places);
    FOR_EACH(struct place, place, places)
        if (place->activity == ACTIVITY_FINALIZING && place->blame == BLAME_NONE)
            place->group = &waits->not_finalizing;
    return waits;
}

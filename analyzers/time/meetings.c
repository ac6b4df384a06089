#include "time/meetings.h"

struct arrival {
    struct arrival *next;
    struct stall *stall;
    int64_t time;
};

/* The arrivals with one envelope that wait for partners, oldest first. Never empty. */
struct place {
    struct envelope envelope;
    struct arrival *first, *last;
    int count;
    bool sending;
};

static guint envelope_hash(gconstpointer envelope)
{
    const struct envelope *key = envelope;
    const guint prime = 1000003;
    return (((guint)key->from * prime + (guint)key->to) * prime + (guint)key->tag) * prime + key->context;
}

static gboolean envelope_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct envelope)) == 0;
}

void meetings_open(struct meetings *meetings, struct ledger *ledger)
{
    *meetings = (struct meetings){ledger, g_hash_table_new_full(envelope_hash, envelope_equal, g_free, NULL), 0};
}

static struct place *add_place(struct meetings *meetings, const struct envelope *envelope, bool sending)
{
    struct place *place = g_new(struct place, 1);
    *place = (struct place){.envelope = *envelope, .sending = sending};
    g_hash_table_add(meetings->places, place);
    return place;
}

static void arrive(struct meetings *meetings, struct place *place, int64_t time, struct stall *stall)
{
    struct arrival *arrival = g_new(struct arrival, 1);
    *arrival = (struct arrival){.stall = stall, .time = time};
    stall->holders++;
    if (place->first)
        place->last->next = arrival;
    else
        place->first = arrival;
    place->last = arrival;
    place->count++;
    meetings->waiting++;
}

static void dismiss_first(struct meetings *meetings, struct place *place)
{
    struct arrival *arrival = place->first;
    place->first = arrival->next;
    place->count--;
    meetings->waiting--;
    stall_release(arrival->stall, meetings->ledger);
    g_free(arrival);
}

void meet_message(struct meetings *meetings, const struct envelope *envelope, bool sending, int64_t time,
                  struct stall *stall)
{
    struct place *place = g_hash_table_lookup(meetings->places, envelope);
    if (!place || place->sending == sending) {
        arrive(meetings, place ? place : add_place(meetings, envelope, sending), time, stall);
        return;
    }
    const struct arrival here = {.stall = stall, .time = time};
    const struct arrival *send = sending ? &here : place->first;
    const struct arrival *receive = sending ? place->first : &here;
    stall_note_arrival(receive->stall, send->time, envelope->from, LATE_SENDER);
    stall_note_arrival(send->stall, receive->time, envelope->to, LATE_RECEIVER);
    meetings->ledger->matching->messages++;
    dismiss_first(meetings, place);
    if (!place->first)
        g_hash_table_remove(meetings->places, envelope);
}

void meet_collective(struct meetings *meetings, const struct envelope *envelope, int members, struct stall *stall)
{
    struct place *place = g_hash_table_lookup(meetings->places, envelope);
    if (!place)
        place = add_place(meetings, envelope, false);
    arrive(meetings, place, stall->start, stall);
    if (place->count < members)
        return;

    int64_t last_time = INT64_MIN;
    int last_rank = 0;
    for (const struct arrival *arrival = place->first; arrival; arrival = arrival->next) {
        if (arrival->time > last_time) {
            last_time = arrival->time;
            last_rank = arrival->stall->rank->process->rank;
        }
    }
    while (place->first) {
        stall_note_arrival(place->first->stall, last_time, last_rank, LATE_TO_COLLECTIVE);
        dismiss_first(meetings, place);
    }
    g_hash_table_remove(meetings->places, envelope);
}

void meetings_close(struct meetings *meetings)
{
    meetings->ledger->matching->unmatched = meetings->waiting;
    GHashTableIter places;
    gpointer entry;
    g_hash_table_iter_init(&places, meetings->places);
    while (g_hash_table_iter_next(&places, &entry, NULL))
        for (struct place *place = entry; place->first;)
            dismiss_first(meetings, place);
    g_hash_table_unref(meetings->places);
}

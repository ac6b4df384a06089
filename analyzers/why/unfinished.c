/* Where the ranks of a hung, killed or failed run are, culprits first. Ranks in the same place share an entry. */
#include "why/unfinished.h"

enum { LONGEST_CYCLE_SHOWN = 8, SIGNAL_BITS = 0x7F };

/* Zero for places that share an entry. */
static int compare_kind(const struct place *a, const struct place *b)
{
    int order = COMPARE(a->blame, b->blame);
    order = order ? order : COMPARE(a->activity, b->activity);
    order = order ? order : COMPARE(has_ended(a), has_ended(b));
    order = order ? order : COMPARE(a->process->status.exit_status, b->process->status.exit_status);
    order = order ? order : g_strcmp0(a->op ? a->op->name : NULL, b->op ? b->op->name : NULL);
    return order ? order : COMPARE((uintptr_t)a->site, (uintptr_t)b->site);
}

static int by_kind_then_rank(gconstpointer left, gconstpointer right)
{
    const struct place *a = *(struct place *const *)left, *b = *(struct place *const *)right;
    const int order = compare_kind(a, b);
    return order ? order : COMPARE(a->process->rank, b->process->rank);
}

static const char *call_text(const struct place *place)
{
    if (!place->op)
        return "its start";
    return place->site ? intern_printf("%s at %s", place->op->name, site_locate(place->site)->text) : place->op->name;
}

static const char *position_text(const struct place *place)
{
    const bool uses_mpi = uses_layer(place->process, FT_LAYER_MPI);
    switch (place->activity) {
    case ACTIVITY_DONE:
        return "past MPI_Finalize";
    case ACTIVITY_OUTSIDE:
        return intern_printf("outside %s, after %s", uses_mpi ? "MPI" : "the traced calls", call_text(place));
    case ACTIVITY_POLLING:
        return intern_printf("polling with %s", call_text(place));
    default:
        return intern_printf("in %s", call_text(place));
    }
}

/* "3 > 7 > 12 > 3", following each rank's first peer that is in a cycle too. */
static void append_cycle(GString *text, const GArray *places, const struct place *start)
{
    const struct place *place = start;
    g_string_append_printf(text, "in a wait cycle (%d", start->process->rank);
    for (int shown = 0; place && shown < LONGEST_CYCLE_SHOWN && (place != start || !shown); shown++) {
        const struct place *next = NULL;
        FOR_EACH(const int, rank, place->peers) {
            const struct place *peer = place_of_rank(places, *rank);
            next = !next && peer && peer->blame == BLAME_CYCLE ? peer : next;
        }
        if ((place = next))
            g_string_append_printf(text, " > %d", place->process->rank);
    }
    g_string_append(text, place == start ? "); " : " > ...); ");
}

static void append_ending(GString *text, const struct process *process, bool was_first)
{
    const char *first = was_first ? " first," : "";
    const int status = process->status.exit_status;
    if (process_crashed(process))
        g_string_append_printf(text, "crashed%s with signal %d (%s); ", first, status & SIGNAL_BITS,
                               g_strsignal(status & SIGNAL_BITS));
    else
        g_string_append_printf(text, "%s%s with status %d; ", process->state == PROCESS_ABORTED ? "aborted" : "exited",
                               first, status);
}

static void append_blame(GString *text, const struct why *why, const GArray *places, const struct place *place,
                         const struct unfinished *entry)
{
    const char *collective = place->collective ? place->collective->name : "the collective";
    const bool has_company = ranks_count(&entry->ranks) < places->len;
    if (has_ended(place) && place->activity != ACTIVITY_DONE) {
        append_ending(text, place->process, place->blame == BLAME_ENDED && has_company);
    } else if (place->blame == BLAME_SILENT) {
        g_string_append_printf(text,
                               why->run->outcome == OUTCOME_RUNNING ? "stopped or dead, silent for %s; last seen "
                                                                    : "stopped or died %s before the rest; last seen ",
                               format_duration((double)entry->waiting_ns));
    } else if (place->blame == BLAME_MISMATCH) {
        g_string_append_printf(text, "entered another collective where the rest entered %s; ", collective);
    } else if (place->blame == BLAME_EXTRA) {
        g_string_append(text, "entered a collective that the rest have passed by; ");
    } else if (place->blame == BLAME_MISSED) {
        g_string_append_printf(text, "not in the %s that the rest wait in; ", collective);
    } else if (place->blame == BLAME_CYCLE) {
        append_cycle(text, places, place);
    } else if (place->blame == BLAME_WAITED_FOR) {
        g_string_append(text, "waited for; ");
    }
}

static const char *summarise(const struct why *why, const GArray *places, const struct place *place,
                             const struct unfinished *entry)
{
    g_autoptr(GString) text = g_string_new(ranks_phrase(&entry->ranks));
    text->str[0] = g_ascii_toupper(text->str[0]);
    if (ranks_count(&entry->ranks) == 1 && why->run->hosts->len > 1)
        g_string_append_printf(text, " (%s)", place->process->host->name);
    g_string_append(text, ": ");
    append_blame(text, why, places, place, entry);
    g_string_append(text, position_text(place));
    if (place->blame != BLAME_SILENT && !has_ended(place) && entry->waiting_ns)
        g_string_append_printf(text, " for %s", format_duration((double)entry->waiting_ns));
    if (place->waits_for_any)
        g_string_append(text, ", waiting for any rank");
    else if (ranks_count(&entry->waits_for) && place->blame != BLAME_CYCLE)
        g_string_append_printf(text, ", waiting for %s", ranks_phrase(&entry->waits_for));
    g_string_append_c(text, '.');
    if (place->unmatched && place->peers && place->for_ns >= STALLED_NS)
        g_string_append_printf(text,
                               " Rank %d sent %s that rank %d has not received: the tag or communicator differs, "
                               "or the network does not deliver.",
                               g_array_index(place->peers, int, 0), format_plural(place->unmatched, "message"),
                               place->process->rank);
    return intern(text->str);
}

static int compare_int(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static struct unfinished *make_entry(const struct why *why, const GArray *places, struct place *const *members,
                                     guint count)
{
    const struct place *first = members[0];
    struct unfinished *entry = g_new0(struct unfinished, 1);
    g_autoptr(GArray) peers = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    entry->call = first->op && first->activity > ACTIVITY_OUTSIDE ? first->op->name : NULL;
    entry->site = first->site;
    for (guint i = 0; i < count; i++) {
        const struct place *place = members[i];
        ranks_add(&entry->ranks, place->process->rank);
        entry->waiting_ns = MAX(entry->waiting_ns, place->for_ns);
        entry->culprit |= place->blame != BLAME_NONE && place->stalled;
        if (place->peers)
            g_array_append_vals(peers, place->peers->data, place->peers->len);
        if (place->group && g_hash_table_add(groups, (void *)place->group))
            FOR_EACH(const struct rank_range, range, place->group->ranges)
                for (int rank = range->first; rank <= range->last; rank++)
                    g_array_append_val(peers, rank);
    }
    g_array_sort(peers, compare_int);
    FOR_EACH(const int, rank, peers)
        ranks_add(&entry->waits_for, *rank);
    entry->summary = summarise(why, places, first, entry);
    return entry;
}

static int by_first_rank(gconstpointer left, gconstpointer right, gpointer unused)
{
    (void)unused;
    const struct unfinished *a = *(struct unfinished *const *)left, *b = *(struct unfinished *const *)right;
    return COMPARE(ranks_first(&a->ranks), ranks_first(&b->ranks));
}

/* The entries of one kind of blame stay together; among them, the one with the lowest rank comes first. */
static void sort_from(GPtrArray *entries, guint start)
{
    g_qsort_with_data(entries->pdata + start, (int)(entries->len - start), sizeof(void *), by_first_rank, NULL);
}

void why_find_unfinished(struct why *why)
{
    if (why->run->outcome == OUTCOME_FINISHED)
        return;
    g_autoptr(GArray) places = find_places(why->run);
    AUTO(waits) waits = find_waits(why->run, places);
    (void)waits;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    FOR_EACH(struct place, place, places)
        if (place->activity != ACTIVITY_DONE || place->blame != BLAME_NONE)
            g_ptr_array_add(sorted, place);
    g_ptr_array_sort(sorted, by_kind_then_rank);

    struct place *const *members = (struct place *const *)sorted->pdata;
    guint blame_start = 0;
    for (guint start = 0, end = 0; start < sorted->len; start = end) {
        while (end < sorted->len && compare_kind(members[start], members[end]) == 0)
            end++;
        g_ptr_array_add(why->unfinished, make_entry(why, places, members + start, end - start));
        if (end == sorted->len || members[end]->blame != members[start]->blame) {
            sort_from(why->unfinished, blame_start);
            blame_start = why->unfinished->len;
        }
    }
}

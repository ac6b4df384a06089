/* Where each process was when it was last heard from, and which of them went first. */
#include "why/unfinished.h"

#include "time/balance.h"
#include "why/symptoms.h"

#include <stdlib.h>

/* A trace that is written out now and then can lag by this much. Only a sample of polls has a time. */
enum { MISSED_HEARTBEATS = 3, BUFFER_LAG_SECONDS = 4, POLL_GAP_SECONDS = 2 };

/* A thread that polled once and went back to work is not waiting. */
static enum activity activity_of(const struct thread *thread, uint64_t now_ns)
{
    const struct ft_event_thread *row = &thread->row;
    if (!thread->op || row->state == FT_THREAD_OUTSIDE || row->state == FT_THREAD_ENDED)
        return ACTIVITY_OUTSIDE;
    if (thread->op->role == FT_ROLE_FINALIZE)
        return ACTIVITY_FINALIZING;
    if (row->state == FT_THREAD_INSIDE)
        return thread->op->role == FT_ROLE_POLL ? ACTIVITY_POLLING : ACTIVITY_INSIDE;
    const uint64_t polling_ns = excess(row->polled_ns, row->since_ns);
    const uint64_t gap_ns = excess(now_ns, MAX(row->polled_ns, row->since_ns));
    return gap_ns < MIN(whole(POLL_GAP_SECONDS * SECOND), polling_ns) || gap_ns < polling_ns / 2 ? ACTIVITY_POLLING
                                                                                                 : ACTIVITY_OUTSIDE;
}

/* The thread that has been blocked longest, else the one that made the latest call. Helper threads do not count. */
static void choose_thread(struct place *place, uint64_t now_ns)
{
    const bool uses_mpi = uses_layer(place->process, FT_LAYER_MPI);
    FOR_EACH(const struct thread, thread, place->process->threads) {
        if (!thread->op || (uses_mpi ? thread->op->layer != FT_LAYER_MPI : thread->op->layer == FT_LAYER_SYSTEM))
            continue;
        const enum activity activity = activity_of(thread, now_ns);
        const uint64_t since_ns =
            activity == ACTIVITY_OUTSIDE ? MAX(thread->row.since_ns, thread->row.polled_ns) : thread->row.since_ns;
        const uint64_t for_ns = since_ns ? excess(now_ns, since_ns) : 0;
        const bool was_outside = place->activity == ACTIVITY_OUTSIDE;
        const bool is_better = activity == ACTIVITY_OUTSIDE ? was_outside && for_ns < place->for_ns
                                                            : was_outside || for_ns > place->for_ns;
        if (!place->thread || is_better) {
            place->thread = thread;
            place->op = thread->op;
            place->site = thread->site;
            place->activity = activity;
            place->for_ns = for_ns;
        }
    }
}

static bool has_finished(const struct process *process)
{
    int instances = 0;
    bool used_mpi = false;
    FOR_EACH_POINTER(const struct call, call, process->calls) {
        used_mpi |= call->op->role == FT_ROLE_INIT;
        instances += (call->op->role == FT_ROLE_INIT) - (call->op->role == FT_ROLE_FINALIZE && call->finished);
    }
    return used_mpi ? instances <= 0 : process_succeeded(process);
}

/* MPI_Abort can return, as MPICH 5's does. What the rank did until the launcher killed it is beside the point. */
static void stop_at_abort(struct place *place)
{
    FOR_EACH_POINTER(const struct call, call, place->process->calls) {
        if (call->op->role != FT_ROLE_ABORT || !call_succeeded(call) || !place->thread)
            continue;
        place->op = call->op;
        place->site = call->site;
        place->activity = ACTIVITY_INSIDE;
        place->for_ns = 0;
        place->last_seen_ns = host_time(place->process->host, call->start_ns);
        return;
    }
}

static bool ended_by_itself(const struct place *place)
{
    return place->activity != ACTIVITY_DONE && has_ended(place);
}

static double heartbeat_slack_ns(const struct process *process)
{
    return MILLISECOND * MISSED_HEARTBEATS * process->status.heartbeat_ms +
           (process->status.buffered ? BUFFER_LAG_SECONDS * SECOND : 0);
}

/* Ranks that ended in the same way as the first are as much to blame: a bad setting fails them all. */
static void blame_the_first_to_go(GArray *places)
{
    const struct place *first = NULL;
    int64_t latest_ns = INT64_MIN;
    bool some_run = false;
    FOR_EACH(const struct place, place, places) {
        if (ended_by_itself(place) && (!first || place->last_seen_ns < first->last_seen_ns))
            first = place;
        if (place->activity != ACTIVITY_DONE)
            latest_ns = MAX(latest_ns, place->last_seen_ns);
        some_run |= place->process->state == PROCESS_RUNNING;
    }
    const int64_t end_ns = first ? first->last_seen_ns : latest_ns;
    bool some_fell_silent = false;
    FOR_EACH(struct place, place, places) {
        const bool went_early = (double)end_ns - (double)place->last_seen_ns > heartbeat_slack_ns(place->process);
        if (place->activity != ACTIVITY_DONE && place->process->state == PROCESS_VANISHED && !has_ended(place) &&
            (went_early || (some_run && !first))) {
            place->blame = BLAME_SILENT;
            place->for_ns = (uint64_t)latest_ns - (uint64_t)place->last_seen_ns;
            place->stalled = some_fell_silent = true;
        }
    }
    FOR_EACH(struct place, place, places) {
        if (first && !some_fell_silent && ended_by_itself(place) && place->op == first->op &&
            place->site == first->site && place->process->status.exit_status == first->process->status.exit_status) {
            place->blame = BLAME_ENDED;
            place->stalled = true;
        }
    }
}

GArray *find_places(const struct run *run)
{
    GArray *places = g_array_sized_new(FALSE, TRUE, sizeof(struct place), run->processes->len);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        const uint64_t now_ns = process_last_seen_ns(process);
        struct place place = {.process = process,
                              .activity = ACTIVITY_OUTSIDE,
                              .last_seen_ns = host_time(process->host, now_ns),
                              .blame = BLAME_NONE};
        choose_thread(&place, now_ns);
        const bool is_helper =
            run->layers[FT_LAYER_MPI] == LAYER_TRACED && !process->is_rank && !uses_layer(process, FT_LAYER_MPI);
        if (is_helper || has_finished(process))
            place.activity = ACTIVITY_DONE;
        stop_at_abort(&place);
        g_array_append_val(places, place);
    }
    blame_the_first_to_go(places);
    return places;
}

static int compare_rank(const void *rank, const void *place)
{
    return COMPARE(*(const int *)rank, ((const struct place *)place)->process->rank);
}

struct place *place_of_rank(const GArray *places, int rank)
{
    return bsearch(&rank, places->data, places->len, sizeof(struct place), compare_rank);
}

#include "trace/summary.h"

#include "trace/process.h"
#include "trace/ranks.h"

#include <inttypes.h>

enum { MISSED_HEARTBEATS = 3, MAX_HEARTBEAT_MS = 1000, SAVE_INTERVAL_MS = 3500, LOOK_EVERY_US = 50000 };

/* How long a live process's trace can go without changing, in microseconds. */
static int64_t longest_silence(const struct process *process)
{
    return 1000 * (MISSED_HEARTBEATS * (int64_t)MIN(process->status.heartbeat_ms, MAX_HEARTBEAT_MS) +
                   (process->status.buffered ? SAVE_INTERVAL_MS : 0));
}

/* Whether it had been heard from so lately, at `now`, that its next heartbeat could still come. */
static bool could_be_running(const struct process *process, int64_t read_at, int64_t now)
{
    return now - MIN((int64_t)(process->status.alive_epoch_ns / 1000), read_at) < longest_silence(process);
}

static bool has_new_heartbeat(const struct process *process)
{
    struct ft_event_process identity;
    struct ft_event_status status;
    return process_peek(process->path, &identity, &status, NULL) && status.alive_ns != process->status.alive_ns;
}

/* A process that was killed a moment ago looks alive, so those with a fresh heartbeat are watched for the next. */
static void find_states(struct run *run, bool may_be_running)
{
    g_autoptr(GPtrArray) watched = g_ptr_array_new();
    FOR_EACH_POINTER(struct process, process, run->processes) {
        process->state = process->status.ending == FT_ENDING_EXIT    ? PROCESS_EXITED
                         : process->status.ending == FT_ENDING_ABORT ? PROCESS_ABORTED
                                                                     : PROCESS_VANISHED;
        if (may_be_running && process->status.ending == FT_ENDING_NONE &&
            could_be_running(process, run->read_at, run->read_at))
            g_ptr_array_add(watched, process);
    }
    const int64_t watched_from = g_get_real_time();
    while (watched->len) {
        g_usleep(LOOK_EVERY_US);
        const int64_t now = g_get_real_time();
        for (guint i = watched->len; i-- > 0;) {
            struct process *process = watched->pdata[i];
            if (has_new_heartbeat(process))
                process->state = PROCESS_RUNNING;
            if (process->state == PROCESS_RUNNING || !could_be_running(process, watched_from, now))
                g_ptr_array_remove_index_fast(watched, i);
        }
    }
}

static enum outcome outcome_of(const struct process *process)
{
    const struct call *init = process_call_with_role(process, FT_ROLE_INIT);
    const struct call *finalize = process_call_with_role(process, FT_ROLE_FINALIZE);
    if (process->state == PROCESS_RUNNING)
        return OUTCOME_RUNNING;
    if (process->state == PROCESS_ABORTED || process_crashed(process) || (init && init->failed))
        return OUTCOME_FAILED;
    if (finalize && finalize->finished)
        return OUTCOME_FINISHED;
    if (process->state == PROCESS_VANISHED)
        return OUTCOME_CUT_SHORT;
    if (process->status.exit_status)
        return OUTCOME_FAILED;
    /* A trace with a gap may merely lack the call. */
    return init && !process->damaged && !process->status.lost_events ? OUTCOME_CUT_SHORT : OUTCOME_FINISHED;
}

static void find_outcome(struct run *run)
{
    static const enum outcome precedence[] = {OUTCOME_RUNNING, OUTCOME_FAILED, OUTCOME_CUT_SHORT, OUTCOME_FINISHED};
    unsigned seen = 0;
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        /* How an MPI job's helper processes ended is the program's business. */
        if (process->is_rank || run->layers[FT_LAYER_MPI] != LAYER_TRACED ||
            process->layers_used & FT_LAYER_BIT(FT_LAYER_MPI))
            seen |= 1U << outcome_of(process);
    }
    for (size_t i = G_N_ELEMENTS(precedence); i-- > 0;) {
        if (seen & 1U << precedence[i])
            run->outcome = precedence[i];
    }
}

static enum layer_state layer_state_in(const struct process *process, enum ft_layer layer)
{
    const struct fact *fact = process_fact(process, "layer", ft_layer_name(layer));
    if (process->identity.disabled_layers & FT_LAYER_BIT(layer))
        return LAYER_DISABLED;
    if (fact)
        return detail_is(fact->details, "state", "bypassed") ? LAYER_BYPASSED : LAYER_UNSUPPORTED_VERSION;
    return process->layers_used & FT_LAYER_BIT(layer) ? LAYER_TRACED : LAYER_UNUSED;
}

static void find_layers(struct run *run)
{
    static const int weight[] = {[LAYER_UNUSED] = 0,
                                 [LAYER_DISABLED] = 1,
                                 [LAYER_TRACED] = 2,
                                 [LAYER_BYPASSED] = 3,
                                 [LAYER_UNSUPPORTED_VERSION] = 4};
    const struct process *witnesses[FT_LAYER_COUNT] = {0};
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        run->layers[layer] = LAYER_UNUSED;
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++) {
            const enum layer_state state = layer_state_in(process, layer);
            if (weight[state] > weight[run->layers[layer]]) {
                run->layers[layer] = state;
                witnesses[layer] = process;
            }
        }
    }
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++) {
        const struct process *witness = witnesses[layer];
        const char *reason = witness ? process_detail(witness, "layer", ft_layer_name(layer), "reason") : NULL;
        if (reason && run->layers[layer] == LAYER_BYPASSED)
            run_note(run, "The %s layer is in use but not visible: %s.", ft_layer_name(layer), reason);
        else if (reason && run->layers[layer] == LAYER_UNSUPPORTED_VERSION)
            run_note(run, "The %s layer is not traced whole in this version: %s.", ft_layer_name(layer), reason);
    }
}

static void find_names_and_times(struct run *run)
{
    const struct process *first = run->processes->pdata[0];
    run->user = first->identity.user;
    run->program = first->identity.program;
    run->job = *first->identity.job ? first->identity.job : NULL;
    int64_t start = INT64_MAX, end = INT64_MIN;
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        if (!run->mpi)
            run->mpi = process_detail(process, "mpi", "library", "value");
        run->full |= process->identity.full;
        run->lost_events += process->status.lost_events;
        start = MIN(start, host_time(process->host, process->identity.started_ns));
        end = MAX(end, host_time(process->host, process->status.alive_ns));
    }
    run->started_epoch_ns = (uint64_t)MAX(start, 0);
    run->duration_ns = end > start ? (uint64_t)end - (uint64_t)start : 0;
}

static const char *why_ranks_are_missing(const struct run *run, const struct ranks *missing)
{
    if (run->unreadable_streams >= ranks_count(missing))
        return "their streams could not be read";
    const char *elsewhere = "they probably ran on hosts that the preload did not reach, or that do not share the trace "
                            "folder (copy those hosts' folders here)";
    if (run->outcome == OUTCOME_FINISHED)
        return elsewhere;
    return intern_printf("they may not have reached their first MPI or fabric call; or else %s", elsewhere);
}

static void note_gaps(struct run *run)
{
    struct ranks missing = {0}, damaged = {0};
    int expected = 0;
    uint64_t oldest_save = UINT64_MAX;
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        ranks_add_range(&missing, expected, process->rank - 1);
        expected = process->rank + 1;
        if (process->damaged)
            ranks_add(&damaged, process->rank);
        if (process->status.buffered && process->status.ending == FT_ENDING_NONE)
            oldest_save = MIN(oldest_save, process->status.alive_epoch_ns);
    }
    ranks_add_range(&missing, expected, run->ranks - 1);

    if (ranks_count(&missing))
        run_note(run, "Missing from the trace: %s of %d; %s.", ranks_phrase(&missing), run->ranks,
                 why_ranks_are_missing(run, &missing));
    if (ranks_count(&damaged))
        run_note(run, "The trace of %s is damaged; only what comes before the damage is counted.",
                 ranks_phrase(&damaged));
    if (run->lost_events)
        run_note(run, "%" PRIu64 " events were lost%s.", run->lost_events,
                 run->full ? ": FABTRACE_MAX_SIZE was reached, LTTng discarded them, or they could not be written"
                           : ": LTTng discarded them, or the trace could not be written whole");
    if (oldest_save != UINT64_MAX && run->outcome == OUTCOME_RUNNING)
        run_note(run, "The trace is saved every few seconds on this file system; this one is up to %.0f s old.",
                 MAX(1, ((double)run->read_at * 1e3 - (double)oldest_save) / 1e9));
    else if (oldest_save != UINT64_MAX)
        run_note(run,
                 "The trace is saved every 3 s on this file system, so it may be that much older than the job's end.");
    ranks_clear(&missing);
    ranks_clear(&damaged);
}

void run_summarise(struct run *run, bool may_be_running)
{
    find_states(run, may_be_running);
    find_names_and_times(run);
    find_layers(run);
    find_outcome(run);
    note_gaps(run);
}

/* Splits one process's wall time. All communication starts out as transfer: waiting.c tells the two apart. */
#include "time/balance.h"

static bool is_set_up(const struct op *op)
{
    return op->layer != FT_LAYER_MPI &&
           (op->role == FT_ROLE_DISCOVER || op->role == FT_ROLE_OPEN || op->role == FT_ROLE_CONNECT);
}

static bool name_has_any(const struct op *op, const char *const *words)
{
    for (; *words; words++)
        if (strstr(op->name, *words))
            return true;
    return false;
}

/* The recorder gives one role to opening and closing anything. */
static bool is_registration(const struct op *op)
{
    static const char *const words[] = {"dereg", "unregister", "mem_unmap", "lmr_free", NULL};
    return op->role == FT_ROLE_REGISTER || (op->role == FT_ROLE_OPEN && name_has_any(op, words));
}

static bool is_tear_down(const struct op *op)
{
    static const char *const words[] = {"close",   "destroy",    "dealloc",  "free",
                                        "cleanup", "disconnect", "shutdown", NULL};
    return name_has_any(op, words);
}

static uint16_t busiest_thread(const struct process *process)
{
    g_autoptr(GArray) totals = g_array_new(false, true, sizeof(uint64_t));
    uint16_t busiest = 0;
    FOR_EACH(const struct usage, usage, process->usage) {
        if (!series_is_work(usage->series))
            continue;
        g_array_set_size(totals, MAX(totals->len, usage->thread + 1U));
        uint64_t *total_ns = &g_array_index(totals, uint64_t, 0);
        total_ns[usage->thread] += usage->total_ns;
        if (total_ns[usage->thread] > total_ns[busiest])
            busiest = usage->thread;
    }
    return busiest;
}

uint64_t process_last_seen_ns(const struct process *process)
{
    uint64_t last_ns = process->status.alive_ns;
    FOR_EACH(const struct thread, thread, process->threads)
        last_ns = MAX(last_ns, MAX(thread->row.since_ns, thread->row.polled_ns));
    return last_ns;
}

static uint64_t call_end_ns(const struct call *call, uint64_t last_ns)
{
    return call->finished ? call->start_ns + call->duration_ns : MAX(last_ns, call->start_ns);
}

/* Sets the thread, when its work began and ended, and MPI's start-up and finalize. */
static void find_bounds(struct rank_time *rank)
{
    const struct process *process = rank->process;
    const struct call *init = process_call_with_role(process, FT_ROLE_INIT);
    const struct call *finalize = process_call_with_role(process, FT_ROLE_FINALIZE);
    const uint64_t last_ns = process_last_seen_ns(process);

    rank->has_mpi = init != NULL;
    rank->thread = init ? init->thread : busiest_thread(process);
    rank->begin_ns = init ? call_end_ns(init, last_ns) : process->identity.started_ns;
    rank->end_ns = MAX(rank->begin_ns, init && finalize ? finalize->start_ns : last_ns);
    if (init)
        rank->split.parts[PART_STARTUP] = rank->begin_ns - init->start_ns;
    if (init && finalize)
        rank->split.parts[PART_FINALIZE] = call_end_ns(finalize, last_ns) - finalize->start_ns;
}

/* A call that never returned is in no series. A poll is left out, since the polls before it are. */
static const struct thread *thread_in_open_call(const struct rank_time *rank)
{
    FOR_EACH(const struct thread, thread, rank->process->threads) {
        if (thread->index != rank->thread || thread->row.state != FT_THREAD_INSIDE || !thread->op)
            continue;
        const bool blocks = thread->op->layer == FT_LAYER_MPI || thread->op->role == FT_ROLE_WAIT;
        if (blocks && thread->op->role != FT_ROLE_POLL && thread->row.since_ns >= rank->begin_ns)
            return thread;
    }
    return NULL;
}

static void add_start_up(struct split *split, enum ft_role role, uint64_t ns)
{
    if (role == FT_ROLE_DISCOVER)
        split->discovery_ns += ns;
    else if (role == FT_ROLE_OPEN || role == FT_ROLE_CONNECT)
        split->connection_ns += ns;
    else if (role == FT_ROLE_REGISTER)
        split->registration_ns += ns;
}

struct sums {
    uint64_t set_up_ns, tear_down_ns, communication_ns, refused_ns, registration_ns;
    uint64_t inside_ns[FT_LAYER_COUNT], below_ns[FT_LAYER_COUNT];
};

static void add_usage(struct rank_time *rank, struct sums *sums, const struct usage *usage)
{
    const struct series *series = usage->series;
    const struct op *op = series->op;
    const struct op *inside = series->inside;

    if (inside && inside->role == FT_ROLE_INIT) {
        add_start_up(&rank->split, op->role, usage->total_ns);
        return;
    }
    if (inside ? inside->role == FT_ROLE_FINALIZE || is_set_up(inside) : !series_is_work(series))
        return;
    if (!inside && !rank->has_mpi && is_set_up(op) && !is_registration(op)) {
        if (is_tear_down(op)) {
            sums->tear_down_ns += usage->total_ns;
        } else {
            add_start_up(&rank->split, op->role, usage->total_ns);
            sums->set_up_ns += usage->total_ns;
        }
        return;
    }

    sums->inside_ns[op->layer] += usage->total_ns;
    if (inside)
        sums->below_ns[inside->layer] += usage->total_ns;
    else
        sums->communication_ns += usage->total_ns;
    if (series->kind == FT_KIND_REFUSED)
        sums->refused_ns += usage->total_ns;
    else if (is_registration(op) && !(inside && is_registration(inside)))
        sums->registration_ns += usage->total_ns;
}

/* Sampled times can exceed what encloses them, so the layers are scaled to add up. */
static void share_among_layers(struct split *split, const struct sums *sums, uint64_t communication_ns)
{
    double all_ns = 0;
    for (int layer = 0; layer < FT_LAYER_COUNT; layer++) {
        split->own_ns[layer] = excess(sums->inside_ns[layer], sums->below_ns[layer]);
        all_ns += (double)split->own_ns[layer];
    }
    for (int layer = 0; layer < FT_LAYER_COUNT; layer++)
        split->own_ns[layer] = whole(ratio((double)split->own_ns[layer], all_ns) * (double)communication_ns);
}

static uint64_t descheduled_ns(const struct process *process)
{
    const struct fact *start = process_fact(process, "cpu-time", "start");
    const struct fact *end = process_fact(process, "cpu-time", "end");
    if (!start || !end)
        return 0;
    return excess((uint64_t)detail_number(end->details, "runqueue_ns", 0),
                  (uint64_t)detail_number(start->details, "runqueue_ns", 0));
}

/* Takes up to `wanted_ns` out of what is left. */
static uint64_t take(uint64_t *left_ns, uint64_t wanted_ns)
{
    const uint64_t taken_ns = MIN(*left_ns, wanted_ns);
    *left_ns -= taken_ns;
    return taken_ns;
}

void rank_time_measure(struct rank_time *rank, const struct process *process)
{
    *rank = (struct rank_time){.process = process};
    find_bounds(rank);

    struct sums sums = {0};
    FOR_EACH(const struct usage, usage, process->usage)
        if (usage->thread == rank->thread && !usage->series->paused && usage->series->kind != FT_KIND_COMPLETION)
            add_usage(rank, &sums, usage);

    struct split *split = &rank->split;
    uint64_t left_ns = rank->end_ns - rank->begin_ns;
    const uint64_t paused_since_ns = process->status.paused_since_ns;
    const uint64_t still_paused_ns = paused_since_ns ? excess(rank->end_ns, paused_since_ns) : 0;
    split->paused_ns = take(&left_ns, process->status.paused_ns + still_paused_ns);
    split->parts[PART_STARTUP] += take(&left_ns, sums.set_up_ns);
    split->parts[PART_FINALIZE] += take(&left_ns, sums.tear_down_ns);

    uint64_t communication_ns = take(&left_ns, sums.communication_ns);
    const struct thread *blocked = paused_since_ns ? NULL : thread_in_open_call(rank);
    if (blocked) {
        rank->open_call_ns = take(&left_ns, excess(rank->end_ns, blocked->row.since_ns));
        sums.inside_ns[blocked->op->layer] += rank->open_call_ns;
    }
    share_among_layers(split, &sums, communication_ns + rank->open_call_ns);

    split->parts[PART_COMPUTE] = left_ns;
    split->parts[PART_WAITING] = rank->open_call_ns;
    split->parts[PART_REGISTRATION] = take(&communication_ns, sums.registration_ns);
    split->parts[PART_BACK_PRESSURE] = take(&communication_ns, sums.refused_ns);
    split->parts[PART_TRANSFER] = communication_ns;
    for (int part = 0; part < PART_COUNT; part++)
        split->wall_ns += split->parts[part];
    split->descheduled_ns = MIN(descheduled_ns(process), split->wall_ns);
}

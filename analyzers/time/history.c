#include "time/history.h"

#include "codec.h"
#include "trace/operations.h"

/* A kept call is written down before its operation begins; this allows for a stall in between. */
enum { SAME_CALL_NS = 100 * 1000 * 1000 };

/* The site and peer of the latest operation in one slot, which most of the next ones there share. */
struct resolved {
    const struct op *op;
    uint64_t address;
    int32_t peer_id;
    const struct site *site;
    const char *peer;
};

struct walk {
    const struct run *run;
    const struct process *process;
    happening_visitor *visit;
    void *data;
    GHashTable *calls; /* by duration: control calls are operations too, and must not show twice */
    bool stopped;
    struct resolved slots[FT_OPERATION_SLOTS];
};

static void visit_between(struct walk *walk, struct happening *happening, uint64_t start_ns, uint64_t end_ns)
{
    const struct host *host = walk->process->host;
    happening->process = walk->process;
    happening->start_ns = run_time(walk->run, host, start_ns);
    happening->end_ns = MAX(happening->start_ns, run_time(walk->run, host, end_ns));
    if (happening->op && !walk->stopped)
        walk->stopped = !walk->visit(happening, walk->data);
}

static void visit_call(struct walk *walk, const struct call *call)
{
    struct happening happening = {.thread = call->thread,
                                  .op = call->op,
                                  .site = call->site,
                                  .call = call,
                                  .failed = call->failed,
                                  .unfinished = !call->finished};
    if (call->duration_ns)
        g_hash_table_insert(walk->calls, (gpointer)&call->duration_ns, (gpointer)call);
    visit_between(walk, &happening, call->start_ns,
                  call->finished ? call->start_ns + call->duration_ns : process_last_seen_ns(walk->process));
}

static const struct resolved *resolve(struct walk *walk, const struct op *op, const struct ft_event_operation *event)
{
    struct resolved *slot = &walk->slots[event->slot];
    if (slot->op != op || slot->address != event->site || slot->peer_id != event->peer)
        *slot = (struct resolved){op, event->site, event->peer, process_site(walk->process, event->site),
                                  peer_name(walk->process, op, event->peer)};
    return slot;
}

static void visit_operation(struct walk *walk, uint16_t thread, const struct ft_event_operation *event)
{
    const struct op *op = process_op(walk->process, event->op);
    const uint64_t start_ns = excess(event->end_ns, event->duration_ns);
    const struct call *call = g_hash_table_lookup(walk->calls, &event->duration_ns);
    if (!op || (call && call->op == op && call->thread == thread && start_ns - call->start_ns < SAME_CALL_NS))
        return;
    const struct resolved *resolved = resolve(walk, op, event);
    struct happening happening = {.thread = thread,
                                  .op = op,
                                  .kind = event->kind,
                                  .site = resolved->site,
                                  .bytes = event->bytes,
                                  .peer = resolved->peer,
                                  .failed = event->failed};
    visit_between(walk, &happening, start_ns, event->end_ns);
}

static bool has_unfinished_call(const struct process *process, const struct thread *thread)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (!call->finished && call->thread == thread->index && call->op == thread->op)
            return true;
    return false;
}

static void visit_open_call(struct walk *walk, const struct thread *thread)
{
    const uint64_t since_ns = thread->row.since_ns;
    if (thread->row.state != FT_THREAD_INSIDE || !thread->op || !since_ns || has_unfinished_call(walk->process, thread))
        return;
    struct happening happening = {.thread = thread->index,
                                  .op = thread->op,
                                  .site = thread->site,
                                  .peer = peer_name(walk->process, thread->op, thread->row.peer),
                                  .unfinished = true};
    visit_between(walk, &happening, since_ns, process_last_seen_ns(walk->process));
}

void history_visit(const struct run *run, const struct process *process, happening_visitor *visit, void *data,
                   struct ranks *gaps)
{
    g_autoptr(GHashTable) calls = g_hash_table_new(g_int64_hash, g_int64_equal);
    struct walk walk = {run, process, visit, data, calls, false};
    FOR_EACH_POINTER(const struct call, call, process->calls)
        visit_call(&walk, call);

    bool has_operations = false;
    FOR_EACH(const struct thread, thread, process->threads) {
        visit_open_call(&walk, thread);
        AUTO(operations) operations = operations_open(process, thread);
        for (const struct ft_event_operation *event; !walk.stopped && (event = operations_next(operations));) {
            visit_operation(&walk, thread->index, event);
            has_operations = true;
        }
        operations_add_gap(operations, gaps);
    }
    if (!has_operations)
        FOR_EACH(const struct operation, operation, process->slowest)
            visit_operation(&walk, operation->thread, &operation->event);
}

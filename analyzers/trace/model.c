/* Questions asked of a loaded run, and notes added to it. */
#include "trace/model.h"

#include "trace/process.h"

const struct process *run_process(const struct run *run, int64_t rank)
{
    guint low = 0, high = run->processes->len;
    while (low < high) {
        /* With no rank missing, the first guess is right. */
        const guint guess = rank >= low && rank < high ? (guint)rank : low + (high - low) / 2;
        const struct process *process = run->processes->pdata[guess];
        if (process->rank == rank)
            return process;
        if (process->rank < rank)
            low = guess + 1;
        else
            high = guess;
    }
    return NULL;
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"finished", "failed", "cut-short", "running"};
    return names[outcome];
}

const char *layer_state_name(enum layer_state state)
{
    static const char *const names[] = {"traced", "unused", "bypassed", "disabled", "unsupported-version"};
    return names[state];
}

const struct op *process_op(const struct process *process, unsigned id)
{
    return id < process->ops->len ? process->ops->pdata[id] : NULL;
}

const struct channel *process_channel(const struct process *process, unsigned id)
{
    FOR_EACH(const struct numbered_channel, numbered, process->channels) {
        if (numbered->id == id)
            return &numbered->channel;
    }
    return NULL;
}

const struct peer *process_peer(const struct process *process, int32_t id)
{
    const struct peer *peer =
        id >= 0 && (guint)id < process->peers->len ? &g_array_index(process->peers, struct peer, id) : NULL;
    return peer && peer->address ? peer : NULL;
}

/* Libraries that were unloaded may overlap later ones, so the search goes back in time, and only then forward. */
const struct site *process_site_among(const struct process *process, uint64_t return_address, guint known)
{
    for (guint i = 0; return_address && i < process->mappings->len; i++) {
        const struct mapping *mapping =
            &g_array_index(process->mappings, struct mapping, i < known ? known - 1 - i : i);
        if (return_address >= mapping->start && return_address < mapping->end)
            return site_intern(mapping->module, return_address - mapping->bias);
    }
    return NULL;
}

const struct site *process_site(const struct process *process, uint64_t return_address)
{
    return process_site_among(process, return_address, process->mappings->len);
}

int process_peer_rank(const struct process *process, int32_t peer)
{
    if (peer < 0)
        return peer;
    /* Ranks that a launcher's mismatch left on their own are each rank 0 to themselves. */
    if (!process->is_rank)
        return peer == process->status.rank ? process->rank : FT_PEER_NONE;
    return (int)MIN((int64_t)process->rank_base + peer, G_MAXINT);
}

const struct call *process_call_with_role(const struct process *process, enum ft_role role)
{
    FOR_EACH_POINTER(const struct call, call, process->calls) {
        if (call->op->role == role)
            return call;
    }
    return NULL;
}

bool call_is_within(const struct call *call, const struct call *ancestor)
{
    while (call && call != ancestor)
        call = call->parent;
    return call != NULL;
}

static bool is_called(const char *text, const char *name)
{
    return *text == *name && strcmp(text, name) == 0;
}

static const struct fact *newest_fact(const GArray *facts, const char *topic, const char *subject)
{
    for (guint i = facts->len; i-- > 0;) {
        const struct fact *fact = &g_array_index(facts, struct fact, i);
        if (is_called(fact->topic, topic) && (!subject || is_called(fact->subject, subject)))
            return fact;
    }
    return NULL;
}

const struct fact *process_fact(const struct process *process, const char *topic, const char *subject)
{
    const struct fact *own = newest_fact(process->facts, topic, subject);
    return own ? own : newest_fact(process->host->facts, topic, subject);
}

const char *process_detail(const struct process *process, const char *topic, const char *subject, const char *key)
{
    const struct fact *fact = process_fact(process, topic, subject);
    return fact ? detail(fact->details, key) : NULL;
}

const struct fact *process_next_fact(const struct process *process, const char *topic, guint *position)
{
    const GArray *own = process->facts, *hosts = process->host->facts;
    while (*position < own->len + hosts->len) {
        const guint i = (*position)++;
        const struct fact *fact =
            i < own->len ? &g_array_index(own, struct fact, i) : &g_array_index(hosts, struct fact, i - own->len);
        if (is_called(fact->topic, topic))
            return fact;
    }
    return NULL;
}

const struct call *process_next_call(const struct process *process, const char *name, guint *position)
{
    while (*position < process->calls->len) {
        const struct call *call = process->calls->pdata[(*position)++];
        if (is_called(call->op->name, name))
            return call;
    }
    return NULL;
}

void run_note(struct run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(run->notes, (void *)intern_vprintf(format, arguments));
    va_end(arguments);
}

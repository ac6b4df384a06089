/* The run's failures, merged over its processes. */
#include "why/layer.h"
#include "why/merge.h"

static const struct call *first_example(const struct process *process, const struct failure *failure)
{
    FOR_EACH_POINTER(const struct call, call, process->calls) {
        if (call->failed && call->op == failure->op && call->code == failure->code)
            return call;
    }
    return NULL;
}

/* A search that fails has tried the unlikely things first, and it is the last try that left the program with nothing.
 */
static const struct call *telling_example(const struct process *process, const struct call *first)
{
    const struct call *example = first;
    FOR_EACH_POINTER(const struct call, call, process->calls) {
        if (first && first->op->role == FT_ROLE_DISCOVER && call->op == first->op && call->code == first->code &&
            call->stack && call->parent == first->parent)
            example = call;
    }
    return example;
}

static void add_failure(struct why *why, const struct process *process, const struct failure *failure)
{
    const struct why_layer *layer = why_layer(failure->op->layer);
    const struct call *first = first_example(process, failure);
    const struct call *example = telling_example(process, first);
    const struct error entry = {
        .op = failure->op,
        .code = failure->code,
        .name = failure->error,
        .message = example ? example->message : "",
        .example = example,
        .first_ns = host_time(process->host, failure->first_ns),
        .probing = layer->is_probing && layer->is_probing(why, process, failure, first),
    };
    const struct identity identity = {{(uintptr_t)entry.op, (uintptr_t)entry.code, entry.probing}};
    struct error *merged = why_merge(why, why->errors, identity, &entry, sizeof entry, NULL);
    if (example && (!merged->example || entry.first_ns < merged->first_ns)) {
        merged->example = example;
        merged->message = entry.message;
    }
    merged->first_ns = MIN(merged->first_ns, entry.first_ns);
    merged->count += failure->count;
    ranks_add(&merged->ranks, process->rank);
}

static int most_telling_first(gconstpointer left, gconstpointer right)
{
    const struct error *a = *(struct error *const *)left, *b = *(struct error *const *)right;
    return a->probing != b->probing ? COMPARE(a->probing, b->probing) : COMPARE(a->first_ns, b->first_ns);
}

void why_find_errors(struct why *why)
{
    FOR_EACH_POINTER(const struct process, process, why->run->processes) {
        FOR_EACH(const struct failure, failure, process->failures)
            add_failure(why, process, failure);
    }
    g_ptr_array_sort(why->errors, most_telling_first);
}

#include "layers/libfabric/queues.h"

/* A counter may never be read, so its oldest requests are counted as done once there are this many. */
enum { MAX_REQUESTS = 1 << 16 };

static void complete_oldest(struct ofi_counter *counter, struct ft_thread *thread, bool failed, uint64_t now_ns)
{
    struct ft_pending *pending = &counter->requests.pending;
    const struct ft_request *request = ft_pending_take(pending, counter->next_key - pending->count);
    const uint64_t bytes = failed ? 0 : request->bytes;
    if (now_ns && request->start_ns > counter->partway_ns)
        ft_complete(thread, request, bytes, failed, now_ns);
    else
        ft_complete_untimed(thread, request, bytes, failed);
}

void ofi_counter_expect(struct ofi_counter *counter, const struct ft_span *span, const struct ft_transfer *transfer)
{
    ofi_lock(&counter->requests);
    if (!counter->opaque) {
        counter->outstanding++;
        if (span && counter->requests.pending.count == MAX_REQUESTS)
            complete_oldest(counter, span->thread, false, 0);
        if (span && ft_pending_add(&counter->requests.pending, counter->next_key, span, transfer))
            counter->next_key++;
    }
    ofi_unlock(&counter->requests);
}

void ofi_counter_undo(struct ofi_counter *counter, bool had_span)
{
    ofi_lock(&counter->requests);
    if (counter->outstanding)
        counter->outstanding--;
    if (had_span && counter->requests.pending.count)
        ft_pending_take(&counter->requests.pending, --counter->next_key);
    ofi_unlock(&counter->requests);
}

void ofi_counter_give_up(struct ofi_counter *counter)
{
    ofi_lock(&counter->requests);
    counter->opaque = true;
    counter->outstanding = 0;
    ft_pending_clear(&counter->requests.pending);
    ofi_unlock(&counter->requests);
}

/* Ends the span of a call that showed `*seen` to have reached `value`. */
static void observe(struct ofi_counter *counter, const struct ft_span *span, uint64_t *seen, uint64_t value)
{
    ofi_lock(&counter->requests);
    const uint64_t progress = value > *seen ? value - *seen : 0;
    uint64_t now_ns = 0;
    if (progress) {
        now_ns = ft_now();
        *seen = value;
        counter->outstanding -= progress < counter->outstanding ? progress : counter->outstanding;
        if (counter->outstanding)
            counter->partway_ns = now_ns;
        while (counter->requests.pending.count > counter->outstanding)
            complete_oldest(counter, span->thread, seen == &counter->errors, now_ns);
    }
    ofi_unlock(&counter->requests);
    if (progress || span->timing == FT_TIME_ALWAYS)
        ft_span_end_as(span, FT_KIND_CALL, FT_NO_TRANSFER, now_ns);
    else
        ft_span_end_empty(span);
}

static uint64_t read_successes(struct fid_cntr *fid)
{
    static struct ft_op op = FT_OP(LIBFABRIC, POLL, "fi_cntr_read");
    struct ofi_counter *counter = ofi_state(&fid->fid);
    struct ft_span span;
    const bool traced = ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED);
    const uint64_t value = OFI_REAL(cntr, counter->table)->read(fid);
    if (traced)
        observe(counter, &span, &counter->successes, value);
    return value;
}

static uint64_t read_errors(struct fid_cntr *fid)
{
    static struct ft_op op = FT_OP(LIBFABRIC, POLL, "fi_cntr_readerr");
    struct ofi_counter *counter = ofi_state(&fid->fid);
    struct ft_span span;
    const bool traced = ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED);
    const uint64_t value = OFI_REAL(cntr, counter->table)->readerr(fid);
    if (traced)
        observe(counter, &span, &counter->errors, value);
    return value;
}

static int wait_for(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
    static struct ft_op op = FT_OP(LIBFABRIC, WAIT, "fi_cntr_wait");
    struct ofi_counter *counter = ofi_state(&fid->fid);
    struct ft_span span;
    const bool traced = ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_ALWAYS);
    const int result = OFI_REAL(cntr, counter->table)->wait(fid, threshold, timeout);
    if (traced && result)
        ofi_end_fruitless_poll(&span, &op, FT_CALLER, result);
    else if (traced)
        observe(counter, &span, &counter->successes, threshold);
    return result;
}

/* Follows a change that the program made. Providers count with these same functions, from any thread. */
static void adjust(struct ofi_counter *counter, uint64_t *seen, uint64_t value, bool replace)
{
    ofi_lock(&counter->requests);
    const bool loses_count = replace && counter->outstanding;
    *seen = value + (replace ? 0 : *seen);
    ofi_unlock(&counter->requests);
    if (loses_count)
        ofi_counter_give_up(counter);
}

static bool is_from_program(uintptr_t caller, const void *provider_function)
{
    return !ft_inside(FT_LAYER_LIBFABRIC) && ft_module_path(caller) != ft_module_path((uintptr_t)provider_function);
}

/* X(member, the total that it changes, whether it replaces that) */
#define ADJUSTERS(X) X(add, successes, false) X(set, successes, true) X(adderr, errors, false) X(seterr, errors, true)

#define DEFINE_ADJUSTER(member, total, replace)                    \
    static int wrap_##member(struct fid_cntr *fid, uint64_t value) \
    {                                                              \
        struct ofi_counter *counter = ofi_state(&fid->fid);        \
        const struct fi_ops_cntr *real = counter->table.real;      \
        const int result = real->member(fid, value);               \
        if (!result && is_from_program(FT_CALLER, real->member))   \
            adjust(counter, &counter->total, value, replace);      \
        return result;                                             \
    }
ADJUSTERS(DEFINE_ADJUSTER)

static void destroy(struct ofi_object *object)
{
    ft_pending_clear(&((struct ofi_counter *)object)->requests.pending);
}

void ofi_adopt_counter(struct fid_cntr *fid, struct ofi_domain *domain, const struct fi_cntr_attr *attr)
{
#define ADJUSTER_ENTRY(member, ...) .member = wrap_##member,
    static const struct ofi_class class = {.destroy = destroy};
    static const struct fi_ops_cntr wrappers = {.size = sizeof wrappers,
                                                .read = read_successes,
                                                .readerr = read_errors,
                                                .wait = wait_for,
                                                ADJUSTERS(ADJUSTER_ENTRY)};
    struct ofi_counter *counter = ofi_adopt(&fid->fid, sizeof *counter, &class, &domain->object);
    if (!counter)
        return;
    counter->opaque = attr && attr->events != FI_CNTR_EVENTS_COMP;
    ofi_wrap(&counter->object, &counter->table, &fid->ops, &wrappers);
}

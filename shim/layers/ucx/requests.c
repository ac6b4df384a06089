#include "layers/ucx/requests.h"

#include "core/recorder.h"
#include "layers/ucx/endpoints.h"

/* In a request's `flags`. */
enum {
    COMPLETED_EARLY = 1, /* the callback ran before the post returned: `start_ns` is when, and `peer` is the status */
    ON_UNSETTLED = 2,    /* `unsettled_endpoints` has its endpoint */
};

static struct ft_map unsettled_endpoints;

struct ft_ucx_table ft_ucx_tables[1 << FT_UCX_TABLE_BITS];

/* Readies a thread that has so far only run callbacks. */
static struct ft_op callback_op = FT_OP(UCX, OTHER, "ucp_callback");

FT_INLINE void complete(struct ft_thread *thread, const struct ft_request *request, ucs_status_t status,
                        uint64_t length, uint64_t now_ns)
{
    if (FT_UNLIKELY(request->flags & ON_UNSETTLED)) {
        ucp_ep_h ep = ft_map_remove(&unsettled_endpoints, request->key);
        if (ep && status == UCS_OK)
            ft_ucx_note_connected(ep);
    }
    if (FT_UNLIKELY(status == UCS_ERR_CANCELED))
        return;
    struct ft_ucx_poster *poster = (struct ft_ucx_poster *)(uintptr_t)request->user;
    const bool failed = status != UCS_OK;
    ft_complete(thread, request, poster->shape == FT_UCX_NO_LENGTH ? request->bytes : length, failed, now_ns);
    if (FT_UNLIKELY(failed)) {
        struct ft_details details;
        ft_details_clear(&details);
        ft_detail(&details, "bytes", "%zu", (size_t)request->bytes);
        ft_detail_text(&details, "seen", "at completion");
        ft_ucx_report(&poster->op, request->site, status, &details);
    }
}

void ft_ucx_follow_any(void *request, struct ft_ucx_poster *poster, const struct ft_span *span,
                       const struct ft_transfer *transfer, ucp_ep_h unsettled)
{
    const bool listed = FT_UNLIKELY(unsettled) && ft_map_put(&unsettled_endpoints, (uintptr_t)request, unsettled);
    struct ft_pending *table = ft_ucx_table_of(request);
    ft_biased_lock(&table->lock);
    /* An entry that is older than this post is what an earlier use of the request's memory left behind. */
    struct ft_request early = {0};
    const bool completed = ft_pending_copy(table, (uintptr_t)request, true, &early) && early.flags & COMPLETED_EARLY &&
                           early.start_ns >= span->start_ns;
    struct ft_request *added = ft_ucx_add_request(table, request, poster, span, transfer);
    if (added && listed)
        added->flags = ON_UNSETTLED;
    if (!completed || !added) {
        ft_biased_unlock(&table->lock);
        return;
    }
    const struct ft_request posted = *ft_pending_take(table, (uintptr_t)request);
    ft_biased_unlock(&table->lock);
    complete(span->thread, &posted, (ucs_status_t)early.peer, early.bytes, early.start_ns);
}

static FT_OUT_OF_LINE void note_any_completion(void *request, ucs_status_t status, uint64_t length)
{
    struct ft_thread *thread = ft_thread_for(&callback_op);
    if (FT_UNLIKELY(!thread))
        return;
    const uint64_t now_ns = ft_now();
    struct ft_pending *table = ft_ucx_table_of(request);
    ft_biased_lock(&table->lock);
    struct ft_request posted;
    if (ft_pending_copy(table, (uintptr_t)request, true, &posted) && !(posted.flags & COMPLETED_EARLY)) {
        ft_biased_unlock(&table->lock);
        complete(thread, &posted, status, length, now_ns);
        return;
    }
    struct ft_request *early = ft_pending_add(table, (uintptr_t)request, &(struct ft_span){.start_ns = now_ns},
                                              &(struct ft_transfer){.bytes = length, .peer = status});
    if (early)
        early->flags = COMPLETED_EARLY;
    ft_biased_unlock(&table->lock);
}

/* Records the success of a request that has no flags. False, with nothing changed, for any other. */
FT_INLINE bool note_usual_completion(void *request, enum ft_ucx_shape shape, uint64_t length)
{
    struct ft_thread *thread = ft_current_thread;
    if (FT_UNLIKELY(!thread))
        return false;
    struct ft_pending *table = ft_ucx_table_of(request);
    ft_biased_lock(&table->lock);
    struct ft_request *before = ft_pending_before(table, (uintptr_t)request);
    const bool is_usual = FT_LIKELY(before) && FT_LIKELY(!table->requests[before->next].flags);
    if (is_usual) {
        const struct ft_request *posted = ft_pending_unlink(table, before);
        ft_complete(thread, posted, shape == FT_UCX_NO_LENGTH ? posted->bytes : length, false, ft_now());
    }
    ft_biased_unlock(&table->lock);
    return is_usual;
}

FT_IMPORT(ft_ucp, ucp_request_check_status);
ucs_status_t ft_ucx_request_status(void *request)
{
    __typeof__(ucp_request_check_status) *status_of = FT_NEXT(ucp_request_check_status);
    return status_of ? status_of(request) : UCS_ERR_UNSUPPORTED;
}

/*
 * UCX never calls the callback of a request that is freed before it completes. It shows one as complete just before
 * that call, so the thread that frees it can overtake the one that is about to report it.
 */
FT_INTERPOSE(ft_ucp, ucp_request_free);
FT_EXPORT void ucp_request_free(void *request)
{
    struct ft_pending *table = ft_ucx_table_of(request);
    if (__atomic_load_n(&table->count, __ATOMIC_RELAXED)) {
        (void)FT_NEXT(ucp_request_check_status); /* finding it takes the loader's lock, so not under ours */
        ft_biased_lock(&table->lock);
        const struct ft_request *found = ft_pending_find(table, (uintptr_t)request);
        if (found && !(found->flags & COMPLETED_EARLY) && ft_ucx_request_status(request) == UCS_INPROGRESS)
            ft_pending_take(table, (uintptr_t)request);
        ft_biased_unlock(&table->lock);
    }
    FT_NEXT(ucp_request_free)(request);
}

/* Every kind of UCX callback takes these arguments or fewer, all in registers. */
typedef void any_callback(void *request, ucs_status_t status, void *third, void *fourth);

static FT_OUT_OF_LINE void relay(void *request, ucs_status_t status, void *third, void *fourth,
                                 const struct ft_ucx_relay *bound)
{
    uint64_t length = 0;
    if (status == UCS_OK && bound->shape == FT_UCX_TAG_INFO)
        length = ((const ucp_tag_recv_info_t *)third)->length;
    else if (status == UCS_OK && bound->shape == FT_UCX_LENGTH)
        length = (uintptr_t)third;
    if (FT_UNLIKELY(status != UCS_OK) || !note_usual_completion(request, bound->shape, length))
        note_any_completion(request, status, length);
    if (bound->callback)
        ((any_callback *)bound->callback)(request, status, third, fourth);
}

#define EIGHT(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define OCTAL_RELAY_NUMBERS(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05)

#define RELAY_PROTOTYPE(number) static any_callback relay_##number;
OCTAL_RELAY_NUMBERS(RELAY_PROTOTYPE)

#define RELAY_ENTRY(number) {.relay = (ft_function *)relay_##number},
static struct ft_ucx_relay relays[] = {OCTAL_RELAY_NUMBERS(RELAY_ENTRY)};
static atomic_uint relays_bound;
static struct ft_lock binding;

#define RELAY(number)                                                                         \
    static void relay_##number(void *request, ucs_status_t status, void *third, void *fourth) \
    {                                                                                         \
        relay(request, status, third, fourth, &relays[number]);                               \
    }
OCTAL_RELAY_NUMBERS(RELAY)

static struct ft_ucx_relay *bound_relay(ft_function *callback, enum ft_ucx_shape shape)
{
    const unsigned count = atomic_load(&relays_bound);
    for (unsigned i = 0; i < count; i++)
        if (relays[i].callback == callback && relays[i].shape == shape)
            return &relays[i];
    return NULL;
}

ft_function *ft_ucx_find_relay(struct ft_ucx_poster *poster, ft_function *callback)
{
    struct ft_ucx_relay *found = bound_relay(callback, poster->shape);
    if (!found) {
        ft_lock(&binding);
        found = bound_relay(callback, poster->shape);
        const unsigned count = atomic_load(&relays_bound);
        if (!found && count < FT_COUNT(relays)) {
            found = &relays[count];
            found->callback = callback;
            found->shape = poster->shape;
            atomic_store(&relays_bound, count + 1);
        }
        ft_unlock(&binding);
    }
    if (!found)
        return NULL;
    atomic_store(&poster->latest, found);
    return found->relay;
}

static void forget_parents_requests(void)
{
    for (size_t i = 0; i < FT_COUNT(ft_ucx_tables); i++)
        ft_ucx_tables[i].requests = (struct ft_pending){0};
    unsettled_endpoints = (struct ft_map){0};
    ft_unlock(&binding);
}
FT_HOOK(FT_AT_FORK, forget_parents_requests);

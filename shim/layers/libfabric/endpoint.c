/* An endpoint's life, and what it is bound to. */
#include "layers/libfabric/endpoint.h"

static struct ofi_endpoint *adopt(struct fid_ep *fid, struct ofi_domain *domain, struct ofi_endpoint *parent);

static size_t class_of(const struct ofi_object *object)
{
    return ((const struct fid *)((const char *)object->base.slot - offsetof(struct fid, ops)))->fclass;
}

static void bind_queue(struct ofi_side *side, struct ofi_completion_queue *queue, bool selective)
{
    ofi_release(side->queue);
    side->queue = ofi_hold(queue);
    side->requests = &queue->requests;
    side->selective = selective;
}

static void bind_counter(struct ofi_endpoint *endpoint, struct ofi_counter *counter, uint64_t flags)
{
    static const uint64_t action_flags[OFI_ACTION_COUNT] = {FI_SEND, FI_RECV, FI_READ, FI_WRITE};
    for (size_t action = 0; action < OFI_ACTION_COUNT; action++)
        if ((flags & action_flags[action]) && !endpoint->counters[action])
            endpoint->counters[action] = ofi_hold(counter);
    if (flags & (FI_REMOTE_READ | FI_REMOTE_WRITE))
        ofi_counter_give_up(counter);
}

static void bind_addresses(struct ofi_endpoint *endpoint, struct ofi_addresses *addresses)
{
    if (!endpoint->addresses && ofi_only_peer(endpoint->domain) == FT_PEER_NONE)
        endpoint->addresses = ofi_hold(addresses);
}

/* Receives posted to a shared context end on this endpoint's queue and counter. Bindings come in any order. */
static void link_shared_receiver(struct ofi_endpoint *endpoint)
{
    if (!endpoint->shared_receiver)
        return;
    if (endpoint->receive.queue) {
        endpoint->receive.queue->shared_receives = &endpoint->domain->shared_receives;
        endpoint->shared_receiver->receive.selective = endpoint->receive.selective;
    }
    if (endpoint->counters[OFI_RECEIVING])
        ofi_counter_give_up(endpoint->counters[OFI_RECEIVING]);
}

static void bound(struct ofi_object *object, struct ofi_object *other, uint64_t flags)
{
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)object;
    if (!endpoint->domain)
        return;
    const bool is_shared = endpoint->receive.requests == &endpoint->domain->shared_receives;
    switch (class_of(other)) {
    case FI_CLASS_CQ:
        if (flags & FI_TRANSMIT)
            bind_queue(&endpoint->transmit, (struct ofi_completion_queue *)other, flags & FI_SELECTIVE_COMPLETION);
        if (is_shared)
            ((struct ofi_completion_queue *)other)->shared_receives = endpoint->receive.requests;
        else if (flags & FI_RECV)
            bind_queue(&endpoint->receive, (struct ofi_completion_queue *)other, flags & FI_SELECTIVE_COMPLETION);
        break;
    case FI_CLASS_CNTR:
        bind_counter(endpoint, (struct ofi_counter *)other, flags);
        break;
    case FI_CLASS_AV:
        bind_addresses(endpoint, (struct ofi_addresses *)other);
        break;
    default:
        if (other->class == object->class && !endpoint->shared_receiver)
            endpoint->shared_receiver = ofi_hold(other);
    }
    link_shared_receiver(endpoint);
}

/* What was not bound to a context or an alias itself is its parent's. */
static void inherit(struct ofi_endpoint *endpoint)
{
    const struct ofi_endpoint *parent = endpoint->parent;
    if (!parent)
        return;
    bind_addresses(endpoint, parent->addresses);
    if (!endpoint->transmit.queue && parent->transmit.queue)
        bind_queue(&endpoint->transmit, parent->transmit.queue, parent->transmit.selective);
    if (!endpoint->receive.queue && parent->receive.queue)
        bind_queue(&endpoint->receive, parent->receive.queue, parent->receive.selective);
    for (size_t action = 0; action < OFI_ACTION_COUNT; action++)
        if (!endpoint->counters[action])
            endpoint->counters[action] = ofi_hold(parent->counters[action]);
}

static void set_default_flags(struct ofi_endpoint *endpoint, uint64_t flags)
{
    struct ofi_side *side = flags & FI_TRANSMIT ? &endpoint->transmit : &endpoint->receive;
    side->default_flags = flags & ~(FI_TRANSMIT | FI_RECV);
}

/* An alias begins as a copy of the endpoint, with our tables in it. */
static void adopt_alias(struct ofi_endpoint *original, const struct fi_alias *request)
{
    struct fid_ep *fid = (struct fid_ep *)*request->fid;
    void **slots = (void **)&fid->ops;
    if (ofi_find(&fid->fid) == &original->object)
        fid->fid.ops = original->object.base.real;
    for (size_t i = 0; i < original->object.table_count; i++)
        if (slots[i] == &original->tables[i].copy)
            slots[i] = original->tables[i].real;
    struct ofi_endpoint *alias = adopt(fid, original->domain, original);
    if (alias)
        set_default_flags(alias, request->flags);
}

static void controlled(struct ofi_object *object, int command, void *argument)
{
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)object;
    if (command == FI_ENABLE)
        inherit(endpoint);
    else if (command == FI_SETOPSFLAG)
        set_default_flags(endpoint, *(const uint64_t *)argument);
    else if (command == FI_ALIAS && endpoint->domain)
        adopt_alias(endpoint, argument);
}

static bool is_posted_to(struct ft_request *request, void *endpoint)
{
    return request->user == (uintptr_t)endpoint;
}

static void discard_requests(struct ofi_requests *requests, struct ofi_endpoint *endpoint)
{
    if (!requests)
        return;
    ofi_lock(requests);
    ofi_file_newest(requests);
    if (requests->pending.count)
        ft_pending_sweep(&requests->pending, is_posted_to, endpoint);
    ofi_unlock(requests);
}

/* Closing discards what is outstanding without a word, and the contexts are soon used again. */
static void closed(struct ofi_object *object)
{
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)object;
    discard_requests(endpoint->transmit.requests, endpoint);
    if (endpoint->receive.requests != endpoint->transmit.requests)
        discard_requests(endpoint->receive.requests, endpoint);
    for (size_t action = 0; action < OFI_ACTION_COUNT; action++)
        if (endpoint->counters[action] && endpoint->counters[action]->outstanding)
            ofi_counter_give_up(endpoint->counters[action]);
}

static void destroy(struct ofi_object *object)
{
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)object;
    ofi_release(endpoint->transmit.queue);
    ofi_release(endpoint->receive.queue);
    for (size_t action = 0; action < OFI_ACTION_COUNT; action++)
        ofi_release(endpoint->counters[action]);
    ofi_release(endpoint->addresses);
    ofi_release(endpoint->parent);
    ofi_release(endpoint->shared_receiver);
}

static const struct ofi_class endpoint_class = {bound, controlled, closed, destroy};

static void set_transmit(struct ofi_endpoint *endpoint, const struct fi_tx_attr *attr)
{
    if (endpoint && attr)
        endpoint->transmit.default_flags = attr->op_flags;
}

static void set_receive(struct ofi_endpoint *endpoint, const struct fi_rx_attr *attr)
{
    if (endpoint && attr)
        endpoint->receive.default_flags = attr->op_flags;
}

/* Whatever a provider promises, requests for different peers or tags overtake each other. */
static void set_order(struct ofi_endpoint *endpoint, const struct fi_info *info)
{
    if (!info->ep_attr || info->ep_attr->type != FI_EP_MSG || (info->caps & FI_TAGGED))
        return;
    if (info->tx_attr && (info->tx_attr->comp_order & FI_ORDER_STRICT) == FI_ORDER_STRICT)
        endpoint->transmit.order = OFI_IN_ORDER;
    if (info->rx_attr && (info->rx_attr->comp_order & FI_ORDER_STRICT) == FI_ORDER_STRICT)
        endpoint->receive.order = OFI_IN_ORDER;
}

/* X(member, name, the type of its attributes, the function that takes them in) */
#define CONTEXTS(X) \
    X(tx_ctx, "fi_tx_context", fi_tx_attr, set_transmit) X(rx_ctx, "fi_rx_context", fi_rx_attr, set_receive)

#define DEFINE_CONTEXT_OPENER(member, name, attr_type, set_side)                                             \
    static int wrap_##member(struct fid_ep *fid, int index, struct attr_type *attr, struct fid_ep **made,    \
                             void *context)                                                                  \
    {                                                                                                        \
        static struct ft_op op = FT_OP(LIBFABRIC, OPEN, name);                                               \
        struct ofi_endpoint *scalable = ofi_state(&fid->fid);                                                \
        struct ft_call call;                                                                                 \
        const bool traced = ofi_call_on(&call, &op, FT_CALLER, &scalable->object);                           \
        if (traced)                                                                                          \
            ft_call_enter(&call);                                                                            \
        const int result = OFI_REAL(ep, scalable->tables[OFI_ops])->member(fid, index, attr, made, context); \
        if (traced && !ofi_call_leave(&call, result))                                                        \
            set_side(adopt(*made, scalable->domain, scalable), attr);                                        \
        return result;                                                                                       \
    }
CONTEXTS(DEFINE_CONTEXT_OPENER)

/* The request stays: the provider reports it as cancelled, or as complete if this came too late. */
static ssize_t cancel(fid_t fid, void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OTHER, "fi_cancel");
    const struct ofi_endpoint *endpoint = ofi_state(fid);
    struct ft_span span;
    const bool traced = ofi_span_begin(&span, &op, FT_CALLER, FT_TIME_SAMPLED);
    const ssize_t result = OFI_REAL(ep, endpoint->tables[OFI_ops])->cancel(fid, context);
    if (traced)
        ft_span_end(&span, FT_NO_TRANSFER);
    return result;
}

/* FI_OPT_SHARED_MEMORY_PERMITTED, since libfabric 1.20. */
enum { SHARED_MEMORY_PERMITTED = 11 };

/* Some options make a provider pick other tables. */
static int set_option(fid_t fid, int level, int option, const void *value, size_t size)
{
    struct ofi_endpoint *endpoint = ofi_state(fid);
    const int result = OFI_REAL(ep, endpoint->tables[OFI_ops])->setopt(fid, level, option, value, size);
    ofi_take_tables(&endpoint->object);
    if (!result && level == FI_OPT_ENDPOINT && option == SHARED_MEMORY_PERMITTED && !*(const bool *)value)
        endpoint->local_channel = endpoint->channel;
    return result;
}

#define CONTEXT_ENTRY(member, ...) .member = wrap_##member,
static const struct fi_ops_ep ep_wrappers = {
    .size = sizeof ep_wrappers, .cancel = cancel, .setopt = set_option, CONTEXTS(CONTEXT_ENTRY)};

static void wrap_tables(struct ofi_endpoint *endpoint, void **slots, size_t count)
{
    static const void *const wrappers[OFI_ENDPOINT_TABLES] = {&ep_wrappers,         &ofi_cm_wrappers,
                                                              &ofi_msg_wrappers,    &ofi_rma_wrappers,
                                                              &ofi_tagged_wrappers, &ofi_atomic_wrappers};
    for (size_t i = 0; i < count; i++)
        ofi_wrap(&endpoint->object, &endpoint->tables[i], &slots[i], wrappers[i]);
}

static struct ofi_endpoint *adopt(struct fid_ep *fid, struct ofi_domain *domain, struct ofi_endpoint *parent)
{
    struct ofi_endpoint *endpoint = ofi_adopt(&fid->fid, sizeof *endpoint, &endpoint_class, &domain->object);
    if (!endpoint)
        return NULL;
    endpoint->domain = domain;
    endpoint->channel = domain->channel;
    endpoint->local_channel = domain->local_channel;
    endpoint->peer = parent ? parent->peer : ofi_only_peer(domain);
    endpoint->parent = ofi_hold(parent);
    if (parent) {
        endpoint->transmit.default_flags = parent->transmit.default_flags;
        endpoint->receive.default_flags = parent->receive.default_flags;
        inherit(endpoint);
    }
    wrap_tables(endpoint, (void **)&fid->ops, OFI_ENDPOINT_TABLES);
    return endpoint;
}

void ofi_adopt_endpoint(struct fid_ep *fid, struct ofi_domain *domain, const struct fi_info *info)
{
    struct ofi_endpoint *endpoint = adopt(fid, domain, NULL);
    if (!endpoint || !info)
        return;
    set_transmit(endpoint, info->tx_attr);
    set_receive(endpoint, info->rx_attr);
    set_order(endpoint, info);
    if (info->dest_addrlen)
        endpoint->peer = ofi_peer_at(domain, info->dest_addr);
}

void ofi_adopt_shared_receiver(struct fid_ep *fid, struct ofi_domain *domain, const struct fi_rx_attr *attr)
{
    /* One that links two providers carries none of the program's receives, and may not be an endpoint at all. */
    if (attr && (attr->op_flags & FI_PEER))
        return;
    struct ofi_endpoint *endpoint = adopt(fid, domain, NULL);
    if (!endpoint)
        return;
    set_receive(endpoint, attr);

    endpoint->receive.requests = &domain->shared_receives;
}

void ofi_adopt_passive(struct fid_pep *fid, struct ofi_object *fabric)
{
    struct ofi_endpoint *endpoint = ofi_adopt(&fid->fid, sizeof *endpoint, &endpoint_class, fabric);
    if (endpoint)
        wrap_tables(endpoint, (void **)&fid->ops, OFI_cm + 1);
}

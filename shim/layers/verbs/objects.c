#include "layers/verbs/objects.h"

#include "core/recorder.h"
#include "layers/verbs/names.h"
#include "layers/verbs/verbs.h"
#include "record/facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ft_map ft_verbs_contexts, ft_verbs_pairs, ft_verbs_polled_queues, ft_verbs_address_handles;

/* Held while objects are added and forgotten. */
static struct ft_lock lock;
static struct ft_queue_pair *unused_pairs;

static void remove_if_current(struct ft_map *map, uint64_t key, const void *state)
{
    if (ft_map_get(map, key) == state)
        ft_map_remove(map, key);
}

static void patch_context(struct ibv_context *context, struct ft_verbs_context *state)
{
#define PATCH_DATA(slot) FT_VERBS_PATCH(&context->ops, &state->classic, slot, ft_verbs_##slot);
    FT_VERBS_DATA_SLOTS(PATCH_DATA)

    /* An older library's table is shorter. */
#define PATCH_EXTENDED(slot)             \
    if (verbs_get_ctx_op(context, slot)) \
        FT_VERBS_PATCH(verbs_get_ctx(context), &state->extended, slot, ft_verbs_##slot);
    FT_VERBS_EXTENDED_SLOTS(PATCH_EXTENDED)
}

struct ft_verbs_context *ft_verbs_adopt_context(struct ibv_context *context)
{
    ft_lock(&lock);
    struct ft_verbs_context *state = ft_verbs_known_context(context);
    if (!state && (state = calloc(1, sizeof *state))) {
        state->context = context;
        if (ft_map_put(&ft_verbs_contexts, (uintptr_t)context, state)) {
            patch_context(context, state);
        } else {
            free(state);
            state = NULL;
        }
    }
    ft_unlock(&lock);
    return state;
}

static void clear_table(struct ft_pending *table)
{
    ft_biased_lock(&table->lock);
    struct ft_pending emptied = {table->requests, table->buckets};
    table->requests = NULL;
    table->buckets = NULL;
    table->bucket_mask = table->count = table->used = table->capacity = table->free = 0;
    ft_biased_unlock(&table->lock);
    ft_pending_clear(&emptied);
}

static bool was_posted_to(struct ft_request *request, void *pair)
{
    return request->user == (uintptr_t)pair;
}

static void drop_from(struct ft_pending *table, struct ft_pending *own, struct ft_queue_pair *pair)
{
    if (table == own) {
        clear_table(own);
        return;
    }
    ft_biased_lock(&table->lock);
    ft_pending_sweep(table, was_posted_to, pair);
    ft_biased_unlock(&table->lock);
}

void ft_verbs_drop_requests(struct ft_queue_pair *pair)
{
    drop_from(pair->sends, &pair->own_sends, pair);
    if (!pair->uses_srq)
        drop_from(pair->receives, &pair->own_receives, pair);
    pair->first_error = NULL;
}

/* The caller holds `lock`, here and in release_pair. */
static struct ft_queue_pair *new_pair(struct ft_verbs_context *context, const char *type, const char *owner)
{
    struct ft_queue_pair *pair = unused_pairs;
    if (pair)
        unused_pairs = pair->next_unused;
    else if (!(pair = malloc(sizeof *pair)))
        return NULL;
    *pair = (struct ft_queue_pair){.context = context,
                                   .sends = &pair->own_sends,
                                   .receives = &pair->own_receives,
                                   .peer = FT_PEER_NONE,
                                   .latest_unsignalled = {.opcode = FT_OPCODE_UNKNOWN, .peer = FT_PEER_NONE},
                                   .type = type,
                                   .owner = owner,
                                   .source.gid_index = -1};
    return pair;
}

static void release_pair(struct ft_queue_pair *pair)
{
    ft_verbs_drop_requests(pair);
    ft_verbs_free_builders(pair);
    pair->next_unused = unused_pairs;
    unused_pairs = pair;
}

static struct ft_queue_pair *list_pair(const void *queue, struct ft_queue_pair *pair)
{
    if (!pair || ft_map_put(&ft_verbs_pairs, (uintptr_t)queue, pair))
        return pair;
    release_pair(pair);
    return NULL;
}

static void share_tables(struct ft_queue_pair *pair, const struct ibv_qp *qp)
{
    const struct ft_polled_queue *send_queue = ft_verbs_polled_queue(qp->send_cq);
    const struct ft_polled_queue *receive_queue = ft_verbs_polled_queue(qp->recv_cq);
    struct ft_queue_pair *any_receiver = receive_queue ? receive_queue->any_pair : NULL;
    const struct ft_queue_pair *srq = ft_verbs_pair(qp->srq);

    if (send_queue && send_queue->any_pair)
        pair->sends = send_queue->any_pair->sends;
    if (srq) {
        pair->uses_srq = true;
        pair->receives = srq->receives;
        if (any_receiver)
            any_receiver->receives = srq->receives;
    } else if (any_receiver) {
        pair->receives = any_receiver->receives;
    }
}

struct ft_queue_pair *ft_verbs_add_qp(struct ibv_qp *qp, bool signals_all, const char *type, const char *owner)
{
    struct ft_verbs_context *context = ft_verbs_adopt_context(qp->context);
    if (!context)
        return NULL;
    ft_lock(&lock);
    struct ft_queue_pair *pair = list_pair(qp, new_pair(context, type, owner));
    if (pair) {
        pair->qp = qp;
        pair->number = qp->qp_num;
        pair->signals_all = signals_all;
        pair->is_datagram = qp->qp_type == IBV_QPT_UD || qp->qp_type == IBV_QPT_DRIVER;
        share_tables(pair, qp);
        ft_map_put(&context->pairs_by_number, pair->number, pair);
    }
    ft_unlock(&lock);
    return pair;
}

void ft_verbs_add_srq(struct ibv_srq *srq, const char *owner)
{
    struct ft_verbs_context *context = ft_verbs_adopt_context(srq->context);
    if (!context)
        return;
    ft_lock(&lock);
    list_pair(srq, new_pair(context, "SRQ", owner));
    ft_unlock(&lock);
}

void ft_verbs_forget_pair(const void *queue, struct ft_queue_pair *pair)
{
    if (!pair)
        return;
    ft_lock(&lock);
    remove_if_current(&ft_verbs_pairs, (uintptr_t)queue, pair);
    remove_if_current(&pair->context->pairs_by_number, pair->number, pair);
    release_pair(pair);
    ft_unlock(&lock);
}

struct ft_polled_queue *ft_verbs_add_polled_queue(struct ibv_cq_ex *cq, bool names_pairs)
{
    struct ft_verbs_context *context = ft_verbs_adopt_context(cq->context);
    struct ft_polled_queue *queue = context ? calloc(1, sizeof *queue) : NULL;
    if (!queue)
        return NULL;
    queue->context = context;
    queue->names_pairs = names_pairs;
    ft_lock(&lock);
    if (!ft_map_put(&ft_verbs_polled_queues, (uintptr_t)cq, queue)) {
        free(queue);
        queue = NULL;
    } else if (!names_pairs) {
        queue->any_pair = new_pair(context, "unknown", NULL);
    }
    ft_unlock(&lock);
    return queue;
}

void ft_verbs_forget_polled_queue(const struct ibv_cq *cq, struct ft_polled_queue *queue)
{
    if (!queue)
        return;
    ft_lock(&lock);
    remove_if_current(&ft_verbs_polled_queues, (uintptr_t)cq, queue);
    if (queue->any_pair) {
        queue->any_pair->receives = &queue->any_pair->own_receives;
        release_pair(queue->any_pair);
    }
    ft_unlock(&lock);
    free(queue);
}

static void release_abandoned_pair(uint64_t number, void *value, void *data)
{
    (void)number, (void)data;
    struct ft_queue_pair *pair = value;
    remove_if_current(&ft_verbs_pairs, (uintptr_t)pair->qp, pair);
    release_pair(pair);
}

void ft_verbs_forget_context(const struct ibv_context *context, struct ft_verbs_context *state)
{
    if (!state)
        return;
    ft_lock(&lock);
    remove_if_current(&ft_verbs_contexts, (uintptr_t)context, state);
    ft_map_each(&state->pairs_by_number, release_abandoned_pair, NULL);
    ft_unlock(&lock);
    ft_map_clear(&state->pairs_by_number);
    free(state);
}

uint8_t ft_verbs_name_channel(struct ft_queue_pair *pair, unsigned opcode)
{
    FT_KEEP_ERRNO;
    char name[sizeof "RAW_PACKET ATOMIC_FETCH_AND_ADD"];
    snprintf(name, sizeof name, "%s %s", pair->type, ft_verbs_opcode_name(opcode));
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "type", pair->type);
    if (pair->source.port)
        ft_detail(&details, "port", "%d", pair->source.port);
    ft_detail_text(&details, "owner", pair->owner);
    return pair->channels[opcode] = ft_channel(FT_LAYER_VERBS, name, pair->context->context->device->name, &details);
}

static void release_locks(void)
{
    ft_unlock(&lock);
    ft_unlock(&ft_verbs_address_handles.lock);
}
FT_HOOK(FT_AT_FORK, release_locks);

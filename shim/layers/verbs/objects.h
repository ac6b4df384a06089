/* What the layer knows about libibverbs' objects, found by their addresses. */
#ifndef FT_VERBS_OBJECTS_H
#define FT_VERBS_OBJECTS_H

#include "record/details.h"
#include "record/pending.h"

#include <arpa/inet.h>
#include <infiniband/verbs.h>

/* The values of enum ibv_wr_opcode, and two more of our own. */
enum { FT_OPCODE_FLUSH = 14, FT_OPCODE_ATOMIC_WRITE, FT_OPCODE_UNKNOWN, FT_OPCODE_RECEIVE, FT_OPCODES };

/* A port's end of a path, as sysfs had it when the path was set up. */
struct ft_verbs_source {
    int port, gid_index; /* the index is -1 where packets are routed by LID */
    char address[INET6_ADDRSTRLEN];
    char gid_type[16];
};

struct ft_verbs_context {
    struct ibv_context_ops classic; /* the provider's own functions */
    struct verbs_context extended;
    struct ft_map pairs_by_number;
    struct ibv_context *context;
    struct ft_lock lock;
    struct ft_verbs_source latest_source; /* under `lock` */
};

/* One work request. */
struct ft_work {
    uint64_t id;
    uint64_t bytes;
    uintptr_t site; /* of its ibv_wr_* call */
    int32_t peer;
    uint8_t opcode;
    bool signalled;
};

/*
 * A queue pair. The same struct serves a shared receive queue, and a completion queue that does not say which queue
 * pair a completion is for. It is reused but never freed, since one thread may poll while another destroys.
 */
struct ft_queue_pair {
    struct ft_verbs_context *context;
    struct ft_pending *sends, *receives; /* its own, unless they are shared */
    struct ibv_qp *qp;
    int32_t peer; /* of a connection */
    bool signals_all;
    bool is_datagram; /* each send names its peer */
    bool uses_srq;
    uint8_t channels[FT_OPCODES];
    struct ft_pending own_sends, own_receives;

    /* To explain a failure. Threads that share the queue pair may race on these, to no harm. */
    struct ft_work latest_unsignalled;
    uint64_t completed, largest_completed;
    const char *first_error; /* what put it into the error state, or NULL */

    uint32_t number, remote_number;
    const char *type;
    const char *owner;        /* the layer or collective library that created it, or NULL */
    int pkey_index, path_mtu; /* 0 until set */
    struct ft_verbs_source source;
    char remote[INET6_ADDRSTRLEN];

    struct ft_builders *builders; /* NULL unless it takes ibv_wr_* calls */
    struct ft_queue_pair *next_unused;
};

/* A completion queue that is read with ibv_start_poll. */
struct ft_polled_queue {
    int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attributes); /* the provider's own */
    int (*next_poll)(struct ibv_cq_ex *cq);
    struct ft_verbs_context *context;
    struct ft_queue_pair *any_pair; /* stands for all of its queue pairs, unless `names_pairs` */
    bool names_pairs, has_lengths;
};

FT_SHARED struct ft_map ft_verbs_contexts, ft_verbs_pairs, ft_verbs_polled_queues, ft_verbs_address_handles;

/* Never NULL in a wrapper that was reached through the context's tables. */
FT_INLINE struct ft_verbs_context *ft_verbs_known_context(const struct ibv_context *context)
{
    return ft_map_get(&ft_verbs_contexts, (uintptr_t)context);
}

/* Of a struct ibv_qp or ibv_srq; NULL if it was created out of sight. */
FT_INLINE struct ft_queue_pair *ft_verbs_pair(const void *queue)
{
    return ft_map_get(&ft_verbs_pairs, (uintptr_t)queue);
}

FT_INLINE struct ft_polled_queue *ft_verbs_polled_queue(const void *cq)
{
    return ft_map_get(&ft_verbs_polled_queues, (uintptr_t)cq);
}

/* The context's state, after patching its tables if it is new. NULL when out of memory, like the others below. */
struct ft_verbs_context *ft_verbs_adopt_context(struct ibv_context *context);
struct ft_queue_pair *ft_verbs_add_qp(struct ibv_qp *qp, bool signals_all, const char *type, const char *owner);
void ft_verbs_add_srq(struct ibv_srq *srq, const char *owner);
struct ft_polled_queue *ft_verbs_add_polled_queue(struct ibv_cq_ex *cq, bool names_pairs);

/*
 * Each takes the state that was looked up before the object was destroyed, or NULL: by now another thread may have
 * created an object at the same address.
 */
void ft_verbs_forget_context(const struct ibv_context *context, struct ft_verbs_context *state);
void ft_verbs_forget_pair(const void *queue, struct ft_queue_pair *pair);
void ft_verbs_forget_polled_queue(const struct ibv_cq *cq, struct ft_polled_queue *queue);

/* Drops the requests that a reset or destroyed queue pair will never complete. */
void ft_verbs_drop_requests(struct ft_queue_pair *pair);

FT_COLD uint8_t ft_verbs_name_channel(struct ft_queue_pair *pair, unsigned opcode);

/* A channel for each opcode keeps their times apart. */
FT_INLINE uint8_t ft_verbs_channel(struct ft_queue_pair *pair, unsigned opcode)
{
    const uint8_t channel = pair->channels[opcode];
    return FT_LIKELY(channel) ? channel : ft_verbs_name_channel(pair, opcode);
}

#endif

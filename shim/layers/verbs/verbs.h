/*
 * The verbs layer.
 *
 * Control calls are exported functions: devices.c, memory.c, queues.c, and vendor.c for those of single providers.
 * Data calls go through function pointers in the library's objects, which are replaced when an object is created:
 * posts.c, builders.c (ibv_wr_*) and completions.c. objects.h has what they all know about those objects.
 */
#ifndef FT_VERBS_H
#define FT_VERBS_H

#include "layers/verbs/control.h"
#include "layers/verbs/objects.h"

FT_SHARED const struct ft_library ft_libibverbs;

#define VERB(role, type, name, version, ...) \
    FT_CONTROL_AS(ft_libibverbs, VERBS, role, #name, type, name, version, __VA_ARGS__)

/* A control call that programs make inline, through the `slot` of a context's extended table. */
#define TABLE_VERB(role, type, name, slot, context, parameters, ...)         \
    type ft_verbs_##slot parameters FT_CONTROL_BODY(VERBS, role, name, type, \
                                                    ft_verbs_known_context(context)->extended.slot, __VA_ARGS__)

/* What goes into a context's tables. */
/* clang-format off */
#define FT_VERBS_DATA_SLOTS(X) X(post_send) X(post_recv) X(post_srq_recv) X(poll_cq) X(req_notify_cq)
#define FT_VERBS_EXTENDED_SLOTS(X) \
    X(query_port) X(query_device_ex) X(create_cq_ex) X(create_qp_ex) X(create_srq_ex) X(open_qp) X(open_xrcd) \
    X(alloc_dm) X(reg_dm_mr) X(alloc_td) X(alloc_parent_domain)
/* clang-format on */

#define FT_DATA_SLOT_PROTOTYPE(slot) __typeof__(*((struct ibv_context_ops *)0)->slot) ft_verbs_##slot;
#define FT_EXTENDED_SLOT_PROTOTYPE(slot) __typeof__(*((struct verbs_context *)0)->slot) ft_verbs_##slot;
FT_VERBS_DATA_SLOTS(FT_DATA_SLOT_PROTOTYPE)
FT_VERBS_EXTENDED_SLOTS(FT_EXTENDED_SLOT_PROTOTYPE)

/* Replaces a function pointer, unless the provider left it out. */
#define FT_VERBS_PATCH(object, saved, slot, wrapper) \
    do {                                             \
        if ((object)->slot) {                        \
            (saved)->slot = (object)->slot;          \
            (object)->slot = wrapper;                \
        }                                            \
    } while (0)

void ft_verbs_patch_builders(struct ft_queue_pair *pair, uint64_t send_ops_flags);
void ft_verbs_repatch_builders(struct ft_queue_pair *pair);
void ft_verbs_free_builders(struct ft_queue_pair *pair);
void ft_verbs_patch_polling(struct ibv_cq_ex *cq, uint64_t wc_flags);

/* The parts of wrappers that the standard and the vendors' functions share. */
void ft_verbs_opened(struct ibv_context *context);
void ft_verbs_detail_device(struct ft_details *details, const struct ibv_context *context);
void ft_verbs_detail_cq(struct ft_details *details, const struct ibv_context *context, uint64_t entries);

/* `driver_type` is what the provider means by IBV_QPT_DRIVER ("SRD"), or NULL. */
void ft_verbs_detail_qp(struct ft_details *details, const struct ibv_context *context,
                        const struct ibv_qp_init_attr *attributes, const char *driver_type);
struct ft_queue_pair *ft_verbs_created_qp(struct ft_call *call, struct ibv_qp *qp,
                                          const struct ibv_qp_init_attr *attributes, const char *driver_type);
void ft_verbs_created_qp_ex(struct ft_call *call, struct ibv_qp *qp, const struct ibv_qp_init_attr_ex *attributes,
                            const char *driver_type);

/* The extended attributes start with the classic ones. */
static inline const struct ibv_qp_init_attr *ft_verbs_classic(const struct ibv_qp_init_attr_ex *attributes)
{
    return (const void *)attributes;
}

#endif

/*
 * The providers' own entry points: those that create objects which are then used through the verbs tables, and those
 * that hand out a queue's ring, after which the caller drives the device by itself.
 */
#include "layers/verbs/verbs.h"
#include "record/facts.h"

static const struct ft_library libefa = {FT_LAYER_VERBS, {"libefa.so.1"}};
static const struct ft_library libmlx4 = {FT_LAYER_VERBS, {"libmlx4.so.1"}};
static const struct ft_library libmlx5 = {FT_LAYER_VERBS, {"libmlx5.so.1"}};

#define VENDOR_VERB(library, role, type, name, ...) FT_CONTROL_AS(library, VERBS, role, #name, type, name, __VA_ARGS__)

/* The same bits in mlx4dv.h and mlx5dv.h. */
enum { DV_OBJECT_QP = 1 << 0, DV_OBJECT_CQ = 1 << 1 };

static void took_rings(const char *call, uint64_t objects)
{
    if (objects & (DV_OBJECT_QP | DV_OBJECT_CQ))
        ft_layer_bypassed(FT_LAYER_VERBS, call);
}

#define TOOK_RINGS(call, objects) took_rings("the device's queues are driven directly, after " call, objects)

/* clang-format off */
VENDOR_VERB(libefa, DISCOVER, int, efadv_query_device, "EFA_1.1",
     (struct ibv_context *context, void *attributes, uint32_t size), (context, attributes, size),
     ft_verbs_detail_device(details, context), )

VENDOR_VERB(libefa, DISCOVER, int, efadv_query_ah, "EFA_1.1",
     (struct ibv_ah *handle, void *attributes, uint32_t size), (handle, attributes, size),
     ft_verbs_detail_device(details, handle->context), )

VENDOR_VERB(libefa, OPEN, struct ibv_qp *, efadv_create_driver_qp, "EFA_1.0",
     (struct ibv_pd *pd, struct ibv_qp_init_attr *attributes, uint32_t type), (pd, attributes, type),
     ft_verbs_detail_qp(details, pd->context, attributes, "SRD"),
     ft_verbs_created_qp(&call, result, attributes, "SRD"))

VENDOR_VERB(libefa, OPEN, struct ibv_qp *, efadv_create_qp_ex, "EFA_1.1",
     (struct ibv_context *context, struct ibv_qp_init_attr_ex *attributes, void *efa, uint32_t size),
     (context, attributes, efa, size),
     ft_verbs_detail_qp(details, context, ft_verbs_classic(attributes), "SRD"),
     ft_verbs_created_qp_ex(&call, result, attributes, "SRD"))

VENDOR_VERB(libefa, OPEN, struct ibv_cq_ex *, efadv_create_cq, "EFA_1.2",
     (struct ibv_context *context, struct ibv_cq_init_attr_ex *attributes, void *efa, uint32_t size),
     (context, attributes, efa, size),
     ft_verbs_detail_cq(details, context, attributes->cqe), ft_verbs_patch_polling(result, attributes->wc_flags))

VENDOR_VERB(libefa, OPEN, int, efadv_query_qp_wqs, "EFA_1.4",
     (struct ibv_qp *qp, void *send_queue, void *receive_queue, uint32_t size), (qp, send_queue, receive_queue, size),
     ft_verbs_detail_device(details, qp->context), TOOK_RINGS("efadv_query_qp_wqs", DV_OBJECT_QP))

VENDOR_VERB(libefa, OPEN, int, efadv_query_cq, "EFA_1.4",
     (struct ibv_cq *cq, void *attributes, uint32_t size), (cq, attributes, size),
     ft_verbs_detail_device(details, cq->context), TOOK_RINGS("efadv_query_cq", DV_OBJECT_CQ))

VENDOR_VERB(libmlx4, OPEN, int, mlx4dv_init_obj, "MLX4_1.0", (void *objects, uint64_t types), (objects, types),
     , TOOK_RINGS("mlx4dv_init_obj", types))

VENDOR_VERB(libmlx5, OPEN, int, mlx5dv_init_obj, "MLX5_1.2", (void *objects, uint64_t types), (objects, types),
     , TOOK_RINGS("mlx5dv_init_obj", types))

VENDOR_VERB(libmlx5, OPEN, struct ibv_context *, mlx5dv_open_device, "MLX5_1.7",
     (struct ibv_device *device, void *attributes), (device, attributes),
     ft_detail_text(details, "device", device->name), ft_verbs_opened(result))

VENDOR_VERB(libmlx5, OPEN, struct ibv_cq_ex *, mlx5dv_create_cq, "MLX5_1.1",
     (struct ibv_context *context, struct ibv_cq_init_attr_ex *attributes, void *mlx5), (context, attributes, mlx5),
     ft_verbs_detail_cq(details, context, attributes->cqe), ft_verbs_patch_polling(result, attributes->wc_flags))

VENDOR_VERB(libmlx5, OPEN, struct ibv_qp *, mlx5dv_create_qp, "MLX5_1.3",
     (struct ibv_context *context, struct ibv_qp_init_attr_ex *attributes, void *mlx5), (context, attributes, mlx5),
     ft_verbs_detail_qp(details, context, ft_verbs_classic(attributes), "DC"),
     ft_verbs_created_qp_ex(&call, result, attributes, "DC"))
/* clang-format on */

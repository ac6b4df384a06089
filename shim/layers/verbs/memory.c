/* Protection domains and memory regions. */
#include "host/host.h"
#include "layers/verbs/verbs.h"
#include "record/facts.h"
#include "record/registrations.h"

#include <inttypes.h>
#include <link.h>
#include <string.h>

enum { KIB = 1024 };

void ft_verbs_note_pinned(struct ft_call *call)
{
    const int64_t pinned_kib = call->code == ENOMEM || call->code == EPERM ? ft_pinned_kib() : -1;
    if (pinned_kib >= 0)
        ft_detail(&call->details, "pinned", "%" PRId64, pinned_kib * KIB);
}

static int is_cuda_driver(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size, (void)data;
    return strstr(module->dlpi_name, "/libcuda.so") != NULL;
}

/* Asks the CUDA driver, if the program has loaded it. The query needs no CUDA context and creates none. */
static bool is_gpu_memory(const void *address)
{
    enum { CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2, CU_MEMORYTYPE_DEVICE = 2 };
    static const struct ft_library cuda = {FT_LAYER_VERBS, {"libcuda.so.1"}};
    if (!dl_iterate_phdr(is_cuda_driver, NULL))
        return false;
    int (*get_attribute)(void *, int, uintptr_t) = ft_lookup(&cuda, "cuPointerGetAttribute", NULL);
    unsigned type = 0;
    return get_attribute && get_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)address) == 0 &&
           type == CU_MEMORYTYPE_DEVICE;
}

static const char *kind_of_memory(const void *address)
{
    FT_KEEP_ERRNO;
    return is_gpu_memory(address) ? "gpu" : "host";
}

static const char *describe_region(struct ft_call *call, const struct ibv_pd *pd, const char *kind, size_t bytes,
                                   unsigned access)
{
    call->bytes = bytes;
    ft_verbs_detail_device(&call->details, pd ? pd->context : NULL);
    ft_detail(&call->details, "bytes", "%zu", bytes);
    ft_detail(&call->details, "access", "%#x", access);
    ft_detail_text(&call->details, "memory", kind);
    return kind;
}

static void registered(const struct ft_call *call, const char *kind, const void *address)
{
    ft_note_registration(call, address);
    ft_fact("registered-memory", kind, NULL);
}

/* A dma-buf has no address of its own; this stands for it. */
static const void *dmabuf_place(int descriptor, uint64_t offset, uint64_t iova)
{
    return (const void *)(uintptr_t)(iova + ft_hash(offset) + ft_hash(descriptor));
}

/* clang-format off */
VERB(OPEN, struct ibv_pd *, ibv_alloc_pd, "IBVERBS_1.1", (struct ibv_context *context), (context),
     ft_verbs_detail_device(details, context), ft_verbs_adopt_context(context))

VERB(OPEN, int, ibv_dealloc_pd, "IBVERBS_1.1", (struct ibv_pd *pd), (pd), , )

VERB(REGISTER, struct ibv_mr *, ibv_reg_mr, "IBVERBS_1.1",
     (struct ibv_pd *pd, void *address, size_t bytes, int access), (pd, address, bytes, access),
     const char *kind = describe_region(&call, pd, kind_of_memory(address), bytes, access),
     registered(&call, kind, address))

VERB(REGISTER, struct ibv_mr *, ibv_reg_mr_iova, "IBVERBS_1.7",
     (struct ibv_pd *pd, void *address, size_t bytes, uint64_t iova, int access), (pd, address, bytes, iova, access),
     const char *kind = describe_region(&call, pd, kind_of_memory(address), bytes, access),
     registered(&call, kind, address))

/* What the header's ibv_reg_mr macro calls unless the flags are a constant. */
FT_CONTROL_AS(ft_libibverbs, VERBS, REGISTER, "ibv_reg_mr", struct ibv_mr *, ibv_reg_mr_iova2, "IBVERBS_1.8",
     (struct ibv_pd *pd, void *address, size_t bytes, uint64_t iova, unsigned access),
     (pd, address, bytes, iova, access),
     const char *kind = describe_region(&call, pd, kind_of_memory(address), bytes, access),
     registered(&call, kind, address))

VERB(REGISTER, struct ibv_mr *, ibv_reg_dmabuf_mr, "IBVERBS_1.12",
     (struct ibv_pd *pd, uint64_t offset, size_t bytes, uint64_t iova, int descriptor, int access),
     (pd, offset, bytes, iova, descriptor, access),
     const char *kind = describe_region(&call, pd, "dmabuf", bytes, access),
     registered(&call, kind, dmabuf_place(descriptor, offset, iova)))

TABLE_VERB(REGISTER, struct ibv_mr *, "ibv_reg_dm_mr", reg_dm_mr, pd->context,
     (struct ibv_pd *pd, struct ibv_dm *memory, uint64_t offset, size_t bytes, unsigned access),
     (pd, memory, offset, bytes, access),
     describe_region(&call, pd, "adapter", bytes, access), )

VERB(OPEN, int, ibv_dereg_mr, "IBVERBS_1.1", (struct ibv_mr *region), (region), , )

TABLE_VERB(OPEN, struct ibv_dm *, "ibv_alloc_dm", alloc_dm, context,
     (struct ibv_context *context, struct ibv_alloc_dm_attr *attributes), (context, attributes),
     ft_verbs_detail_device(details, context); ft_detail(details, "bytes", "%zu", attributes->length), )

TABLE_VERB(OPEN, struct ibv_td *, "ibv_alloc_td", alloc_td, context,
     (struct ibv_context *context, struct ibv_td_init_attr *attributes), (context, attributes),
     ft_verbs_detail_device(details, context), )

TABLE_VERB(OPEN, struct ibv_pd *, "ibv_alloc_parent_domain", alloc_parent_domain, context,
     (struct ibv_context *context, struct ibv_parent_domain_init_attr *attributes), (context, attributes),
     ft_verbs_detail_device(details, context), )
/* clang-format on */

/* Unlike the others, its result says only which step failed; the reason is in errno. */
static int traced_rereg_mr(struct ibv_mr *region, int flags, struct ibv_pd *pd, void *address, size_t bytes,
                           int access);
FT_INTERPOSE_VERSION(ft_libibverbs, traced_rereg_mr, "ibv_rereg_mr", "IBVERBS_1.1");
static int traced_rereg_mr(struct ibv_mr *region, int flags, struct ibv_pd *pd, void *address, size_t bytes, int access)
{
    static struct ft_op op = FT_OP(VERBS, REGISTER, "ibv_rereg_mr");
    struct ft_call call;
    if (ft_inside(FT_LAYER_VERBS) || !ft_call_open(&call, &op, FT_CALLER))
        return FT_NEXT(traced_rereg_mr)(region, flags, pd, address, bytes, access);
    const bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
    const char *kind = describe_region(&call, region->pd, kind_of_memory(moves ? address : region->addr),
                                       moves ? bytes : region->length, access);
    ft_detail(&call.details, "changes", "%#x", flags);
    ft_call_enter(&call);
    const int result = FT_NEXT(traced_rereg_mr)(region, flags, pd, address, bytes, access);
    if (result != 0) {
        ft_call_fail_errno(&call, errno);
        ft_verbs_note_pinned(&call);
    } else if (moves) {
        registered(&call, kind, address);
    }
    ft_call_leave(&call);
    return result;
}

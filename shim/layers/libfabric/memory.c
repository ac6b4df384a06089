/* Memory registration. */
#include "layers/libfabric/domain.h"
#include "record/registrations.h"

static bool enter(struct ft_call *call, struct ft_op *op, uintptr_t site, const struct ofi_domain *domain,
                  const struct iovec *parts, size_t count)
{
    if (!ofi_call_on(call, op, site, &domain->object))
        return false;
    call->bytes = ofi_total_size(parts, count);
    ft_detail(&call->details, "bytes", "%llu", (unsigned long long)call->bytes);
    ft_call_enter(call);
    return true;
}

static int leave(struct ft_call *call, int result, const struct iovec *parts, size_t count)
{
    if (!result && parts && count)
        ft_note_registration(call, parts->iov_base);
    return ofi_call_leave(call, result);
}

static int register_buffer(struct fid *fid, const void *buffer, size_t size, uint64_t access, uint64_t offset,
                           uint64_t key, uint64_t flags, struct fid_mr **region, void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, REGISTER, "fi_mr_reg");
    const struct ofi_domain *domain = ofi_state(fid);
    const struct iovec whole = {(void *)buffer, size};
    struct ft_call call;
    const bool traced = enter(&call, &op, FT_CALLER, domain, &whole, 1);
    const int result =
        OFI_REAL(mr, domain->memory)->reg(fid, buffer, size, access, offset, key, flags, region, context);
    return traced ? leave(&call, result, &whole, 1) : result;
}

static int register_parts(struct fid *fid, const struct iovec *parts, size_t count, uint64_t access, uint64_t offset,
                          uint64_t key, uint64_t flags, struct fid_mr **region, void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, REGISTER, "fi_mr_regv");
    const struct ofi_domain *domain = ofi_state(fid);
    struct ft_call call;
    const bool traced = enter(&call, &op, FT_CALLER, domain, parts, count);
    const int result =
        OFI_REAL(mr, domain->memory)->regv(fid, parts, count, access, offset, key, flags, region, context);
    return traced ? leave(&call, result, parts, count) : result;
}

/* Since libfabric 1.20, this flag puts a dma-buf in the place of `mr_iov`. */
#define DMABUF_FLAG (UINT64_C(1) << 40)
struct dmabuf {
    int descriptor;
    uint64_t offset;
    size_t size;
    void *base;
};

static int register_by_attributes(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
                                  struct fid_mr **region)
{
    static struct ft_op op = FT_OP(LIBFABRIC, REGISTER, "fi_mr_regattr");
    const struct ofi_domain *domain = ofi_state(fid);
    const struct iovec *parts = attr ? attr->mr_iov : NULL;
    size_t count = attr ? attr->iov_count : 0;
    struct iovec whole;
    if (parts && count && (flags & DMABUF_FLAG)) {
        const struct dmabuf *dmabuf = (const void *)parts;
        whole = (struct iovec){(char *)dmabuf->base + dmabuf->offset, dmabuf->size};
        parts = &whole;
        count = 1;
    }
    struct ft_call call;
    const bool traced = enter(&call, &op, FT_CALLER, domain, parts, count);
    const int result = OFI_REAL(mr, domain->memory)->regattr(fid, attr, flags, region);
    if (traced && (flags & DMABUF_FLAG))
        ft_detail_text(&call.details, "dmabuf", "1");
    return traced ? leave(&call, result, parts, count) : result;
}

const struct fi_ops_mr ofi_memory_wrappers = {.size = sizeof ofi_memory_wrappers,
                                              .reg = register_buffer,
                                              .regv = register_parts,
                                              .regattr = register_by_attributes};

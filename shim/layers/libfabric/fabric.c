#include "layers/libfabric/domain.h"
#include "layers/libfabric/endpoint.h"
#include "layers/libfabric/queues.h"

#include <stdio.h>
#include <string.h>

struct fabric {
    struct ofi_object object;
    struct ofi_table table;
};

FT_THREAD_LOCAL bool ofi_has_shm_helper;

static struct ft_op domain_op = FT_OP(LIBFABRIC, OPEN, "fi_domain");

static bool enter_with_info(struct ft_call *call, struct ft_op *op, uintptr_t site, const struct fi_info *info)
{
    if (!ofi_call_open(call, op, site))
        return false;
    ofi_describe_info(&call->details, info);
    ft_call_enter(call);
    return true;
}

static int open_domain(struct fid_fabric *fid, struct fi_info *info, struct fid_domain **domain, void *context)
{
    struct fabric *fabric = ofi_state(&fid->fid);
    struct ft_call call;
    const bool traced = enter_with_info(&call, &domain_op, FT_CALLER, info);
    const int result = OFI_REAL(fabric, fabric->table)->domain(fid, info, domain, context);
    if (traced && !ofi_call_leave(&call, result))
        ofi_adopt_domain(*domain, &fabric->object, info, FT_CALLER);
    return result;
}

static int open_domain2(struct fid_fabric *fid, struct fi_info *info, struct fid_domain **domain, uint64_t flags,
                        void *context)
{
    struct fabric *fabric = ofi_state(&fid->fid);
    struct ft_call call;
    const bool traced = enter_with_info(&call, &domain_op, FT_CALLER, info);
    const int result = OFI_REAL(fabric, fabric->table)->domain2(fid, info, domain, flags, context);
    if (traced && !ofi_call_leave(&call, result))
        ofi_adopt_domain(*domain, &fabric->object, info, FT_CALLER);
    return result;
}

static int open_passive(struct fid_fabric *fid, struct fi_info *info, struct fid_pep **passive, void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OPEN, "fi_passive_ep");
    struct fabric *fabric = ofi_state(&fid->fid);
    struct ft_call call;
    const bool traced = enter_with_info(&call, &op, FT_CALLER, info);
    const int result = OFI_REAL(fabric, fabric->table)->passive_ep(fid, info, passive, context);
    if (traced && !ofi_call_leave(&call, result))
        ofi_adopt_passive(*passive, &fabric->object);
    return result;
}

static int open_event_queue(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **queue, void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OPEN, "fi_eq_open");
    struct fabric *fabric = ofi_state(&fid->fid);
    struct ft_call call;
    const bool traced = ofi_call_on(&call, &op, FT_CALLER, &fabric->object);
    if (traced)
        ft_call_enter(&call);
    const int result = OFI_REAL(fabric, fabric->table)->eq_open(fid, attr, queue, context);
    if (traced && !ofi_call_leave(&call, result))
        ofi_adopt_event_queue(*queue, &fabric->object);
    return result;
}

static void adopt_fabric(struct fid_fabric *fid, const char *provider)
{
    static const struct ofi_class class;
    static const struct fi_ops_fabric wrappers = {.size = sizeof wrappers,
                                                  .domain = open_domain,
                                                  .passive_ep = open_passive,
                                                  .eq_open = open_event_queue,
                                                  .domain2 = open_domain2};
    struct fabric *fabric = ofi_adopt(&fid->fid, sizeof *fabric, &class, NULL);
    if (!fabric)
        return;
    snprintf(fabric->object.provider, sizeof fabric->object.provider, "%s", provider ? provider : "");
    ofi_wrap(&fabric->object, &fabric->table, &fid->ops, &wrappers);
}

static int open_fabric(__typeof__(fi_fabric) *next, uintptr_t site, struct fi_fabric_attr *attr,
                       struct fid_fabric **fabric, void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, OPEN, "fi_fabric");
    if (attr && attr->prov_name && ft_inside(FT_LAYER_LIBFABRIC))
        ofi_has_shm_helper |= strcmp(attr->prov_name, "shm") == 0;
    struct ft_call call;
    if (!attr || !ofi_call_open(&call, &op, site))
        return next(attr, fabric, context);
    ft_detail_text(&call.details, "provider", attr->prov_name);
    ft_detail_text(&call.details, "fabric", attr->name);
    ofi_has_shm_helper = false;
    ft_call_keep(&call);
    ft_call_enter(&call);
    const int result = next(attr, fabric, context);
    if (!ofi_call_leave(&call, result))
        adopt_fabric(*fabric, attr->prov_name);
    return result;
}

#define DEFINE_FABRIC(major, minor)                                                                              \
    static int fabric_##major##_##minor(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context); \
    FT_INTERPOSE_VERSION(ft_libfabric, fabric_##major##_##minor, "fi_fabric", "FABRIC_" #major "." #minor);      \
    static int fabric_##major##_##minor(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)  \
    {                                                                                                            \
        return open_fabric(FT_NEXT(fabric_##major##_##minor), FT_CALLER, attr, fabric, context);                 \
    }

DEFINE_FABRIC(1, 0)
DEFINE_FABRIC(1, 1)

/*
 * A domain's table is patched where it lies, since the tcp provider tells its kinds of domain apart by the table's
 * address. So these wrappers also see the domains that a utility provider opens for itself, and let them through.
 */
#include "layers/libfabric/domain.h"

#include "layers/libfabric/addresses.h"
#include "layers/libfabric/endpoint.h"
#include "layers/libfabric/queues.h"
#include "layers/nccl/nccl.h"
#include "record/facts.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From the address of a patched table to what it held before. Entries stay, as the patches do. */
static struct ft_map originals;

static const struct fi_ops_domain *original(const struct fid_domain *fid)
{
    return ft_map_get(&originals, (uintptr_t)fid->ops);
}

/* Enters the call, and returns the domain's state; NULL if the call is not traced. `info` may be NULL. */
static struct ofi_domain *enter(struct ft_call *call, struct ft_op *op, uintptr_t site, struct fid_domain *fid,
                                const struct fi_info *info)
{
    struct ofi_object *domain = ofi_find(&fid->fid);
    if (!domain || !ofi_call_open(call, op, site))
        return NULL;
    if (info)
        ofi_describe_info(&call->details, info);
    else
        ft_detail_text(&call->details, "provider", domain->provider);
    ft_call_enter(call);
    return (struct ofi_domain *)domain;
}

/* X(member, name, parameters, arguments, its fi_info or NULL, how the new object is adopted) */
/* clang-format off */
#define OPENERS(X)                                                                                                     \
    X(av_open, "fi_av_open", (struct fid_domain *fid, struct fi_av_attr *attr, struct fid_av **made, void *context),   \
      (fid, attr, made, context), NULL, ofi_adopt_addresses(*made, domain, attr))                                      \
    X(cq_open, "fi_cq_open", (struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **made, void *context),   \
      (fid, attr, made, context), NULL, ofi_adopt_completion_queue(*made, domain, attr))                               \
    X(cntr_open, "fi_cntr_open",                                                                                       \
      (struct fid_domain *fid, struct fi_cntr_attr *attr, struct fid_cntr **made, void *context),                      \
      (fid, attr, made, context), NULL, ofi_adopt_counter(*made, domain, attr))                                        \
    X(endpoint, "fi_endpoint", (struct fid_domain *fid, struct fi_info *info, struct fid_ep **made, void *context),    \
      (fid, info, made, context), info, ofi_adopt_endpoint(*made, domain, info))                                       \
    X(endpoint2, "fi_endpoint2",                                                                                       \
      (struct fid_domain *fid, struct fi_info *info, struct fid_ep **made, uint64_t flags, void *context),             \
      (fid, info, made, flags, context), info, ofi_adopt_endpoint(*made, domain, info))                                \
    X(scalable_ep, "fi_scalable_ep",                                                                                   \
      (struct fid_domain *fid, struct fi_info *info, struct fid_ep **made, void *context),                             \
      (fid, info, made, context), info, ofi_adopt_endpoint(*made, domain, info))                                       \
    X(stx_ctx, "fi_stx_context",                                                                                       \
      (struct fid_domain *fid, struct fi_tx_attr *attr, struct fid_stx **made, void *context),                         \
      (fid, attr, made, context), NULL, (void)0)                                                                       \
    X(srx_ctx, "fi_srx_context",                                                                                       \
      (struct fid_domain *fid, struct fi_rx_attr *attr, struct fid_ep **made, void *context),                          \
      (fid, attr, made, context), NULL, ofi_adopt_shared_receiver(*made, domain, attr))
/* clang-format on */

#define DEFINE_OPENER(member, name, parameters, arguments, info, adopt)      \
    static int wrap_##member parameters                                      \
    {                                                                        \
        static struct ft_op op = FT_OP(LIBFABRIC, OPEN, name);               \
        struct ft_call call;                                                 \
        struct ofi_domain *domain = enter(&call, &op, FT_CALLER, fid, info); \
        const int result = original(fid)->member arguments;                  \
        if (domain && !ofi_call_leave(&call, result))                        \
            adopt;                                                           \
        return result;                                                       \
    }
OPENERS(DEFINE_OPENER)

#define OPENER_ENTRY(member, ...) .member = wrap_##member,
static const struct fi_ops_domain wrappers = {.size = sizeof wrappers, OPENERS(OPENER_ENTRY)};

/* The kernel ors zero into the word, or says that it cannot. */
static bool is_writable(void *word)
{
    uint32_t nobody = 0;
    return syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                   FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

struct saved_table {
    struct ofi_functions original, patched;
};

static void patch_table(struct fid_domain *fid)
{
    /* Asked of the table itself, since the library may have been loaded afresh at the same address. */
    if (fid->ops->endpoint == wrap_endpoint)
        return;
    static const struct fi_ops_domain no_wrappers = {.size = sizeof no_wrappers};
    struct saved_table *saved = ft_map_get(&originals, (uintptr_t)fid->ops);
    struct saved_table *made = saved ? NULL : (saved = malloc(sizeof *saved));
    if (!saved)
        return;
    void *table = is_writable(fid->ops) ? (void *)fid->ops : &saved->patched;
    if (!ofi_merge_table(&saved->original, fid->ops, &no_wrappers) ||
        !ofi_merge_table(&saved->patched, fid->ops, &wrappers) || !ft_map_put(&originals, (uintptr_t)table, saved)) {
        free(made);
        return;
    }
    ft_function **entries = ((struct ofi_functions *)table)->entries;
    const size_t count = saved->original.size / sizeof *entries;
    for (size_t i = 0; i + 1 < count; i++)
        __atomic_store_n(&entries[i], saved->patched.entries[i], __ATOMIC_RELEASE);
    fid->ops = table;
}

static uint8_t make_channel(const char *provider, const struct fi_info *info, uintptr_t site, const char *via)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "via", via);
    if (info->fabric_attr)
        ft_detail_text(&details, "fabric", info->fabric_attr->name);
    ft_detail_text(&details, "owner", ft_collective_library(site));
    const char *device = info->domain_attr ? info->domain_attr->name : NULL;
    return ft_channel(FT_LAYER_LIBFABRIC, provider, device ? device : "", &details);
}

static void destroy(struct ofi_object *object)
{
    ft_pending_clear(&((struct ofi_domain *)object)->shared_receives.pending);
}

/* The provider opens its shm helper even when this setting keeps it from sending through it. */
static bool efa_may_use_shm(void)
{
    const char *setting = getenv("FI_EFA_ENABLE_SHM_TRANSFER");
    return !setting || strtol(setting, NULL, 0) != 0;
}

void ofi_adopt_domain(struct fid_domain *fid, struct ofi_object *fabric, const struct fi_info *info, uintptr_t site)
{
    static const struct ofi_class class = {.destroy = destroy};
    static struct ft_lock patching;
    FT_KEEP_ERRNO;
    struct ofi_domain *domain = ofi_adopt(&fid->fid, sizeof *domain, &class, fabric);
    if (!domain)
        return;
    const enum fi_threading threading = info->domain_attr ? info->domain_attr->threading : FI_THREAD_SAFE;
    domain->serialized = threading == FI_THREAD_DOMAIN || threading == FI_THREAD_COMPLETION;
    domain->channel = make_channel(fabric->provider, info, site, NULL);
    const bool uses_shm = ofi_has_shm_helper && strcmp(fabric->provider, "efa") == 0 && efa_may_use_shm();
    domain->local_channel = uses_shm ? make_channel(fabric->provider, info, site, "shm") : domain->channel;
    domain->address_format = info->addr_format;
    if (info->src_addr && info->src_addrlen <= sizeof domain->address) {
        domain->address_size = info->src_addrlen;
        memcpy(domain->address, info->src_addr, info->src_addrlen);
    }
    ofi_wrap(&domain->object, &domain->memory, &fid->mr, &ofi_memory_wrappers);
    ft_lock(&patching);
    patch_table(fid);
    ft_unlock(&patching);
}

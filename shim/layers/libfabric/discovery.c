/* fi_getinfo, in each symbol version: the versions differ in the size of the structures that they exchange. */
#include "core/text.h"
#include "host/host.h"
#include "layers/libfabric/log.h"

#include <errno.h>
#include <string.h>

enum { MAX_OFFERS = 24 };

typedef int getinfo_function(uint32_t version, const char *node, const char *service, uint64_t flags,
                             const struct fi_info *hints, struct fi_info **info);

struct offer {
    const char *provider, *fabric, *domain;
};

static struct offer offer_of(const struct fi_info *info)
{
    const struct fi_fabric_attr *fabric = info->fabric_attr;
    return (struct offer){ft_or_empty(fabric ? fabric->prov_name : NULL), ft_or_empty(fabric ? fabric->name : NULL),
                          ft_or_empty(info->domain_attr ? info->domain_attr->name : NULL)};
}

/* A provider lists each domain many times over, and only EFA's fabric names tell two offers apart. */
static bool is_same_offer(const struct offer *a, const struct offer *b)
{
    return strcmp(a->provider, b->provider) == 0 && (strcmp(a->provider, "efa") != 0 || !strcmp(a->fabric, b->fabric));
}

/* Each provider's first offer, best first. */
static void describe_offers(struct ft_details *details, const struct fi_info *info)
{
    struct offer offers[MAX_OFFERS];
    size_t count = 0, total = 0;
    for (; info; info = info->next, total++) {
        const struct offer offer = offer_of(info);
        size_t i = 0;
        while (i < count && !is_same_offer(&offers[i], &offer))
            i++;
        if (i == count && count < MAX_OFFERS)
            offers[count++] = offer;
    }
    ft_detail(details, "count", "%zu", total);
    for (size_t i = 0; i < count; i++)
        ft_detail(details, "offer", "%s|%s|%s", offers[i].provider, offers[i].fabric, offers[i].domain);
}

/* An old version calls the newest with the same flags; a utility provider adds flags of its own. */
static int get_info_again(getinfo_function *next, uint32_t version, const char *node, const char *service,
                          uint64_t flags, const struct fi_info *hints, struct fi_info **info)
{
    struct ofi_discovery *discovery = ofi_discovery;
    const bool was_layered = discovery->layered;
    discovery->layered |= flags != discovery->flags;
    const int result = next(version, node, service, flags, hints, info);
    discovery->layered = was_layered;
    return result;
}

static int get_info(getinfo_function *next, uintptr_t site, uint32_t version, const char *node, const char *service,
                    uint64_t flags, const struct fi_info *hints, struct fi_info **info)
{
    static struct ft_op op = FT_OP(LIBFABRIC, DISCOVER, "fi_getinfo");
    if (ofi_discovery)
        return get_info_again(next, version, node, service, flags, hints, info);
    struct ft_call call;
    if (!ofi_call_open(&call, &op, site))
        return next(version, node, service, flags, hints, info);

    ft_detail(&call.details, "version", "%u.%u", FI_MAJOR(version), FI_MINOR(version));
    ft_detail_text(&call.details, "node", node);
    ft_detail_text(&call.details, "service", service);
    if (flags & FI_PROV_ATTR_ONLY)
        ft_detail_text(&call.details, "names_only", "1");
    ofi_describe_info(&call.details, hints);
    ft_call_keep(&call);
    ft_call_enter(&call);

    struct ofi_discovery discovery = {.flags = flags};
    ofi_discovery = &discovery;
    const int result = next(version, node, service, flags, hints, info);
    ofi_discovery = NULL;

    FT_KEEP_ERRNO;
    if (!result && call.kept)
        describe_offers(&call.details, *info);
    ofi_call_leave(&call, result);
    if (call.kept)
        ft_host_refresh();
    return result;
}

#define DEFINE_GETINFO(major, minor)                                                                                \
    static int getinfo_##major##_##minor(uint32_t version, const char *node, const char *service, uint64_t flags,   \
                                         const struct fi_info *hints, struct fi_info **info);                       \
    FT_INTERPOSE_VERSION(ft_libfabric, getinfo_##major##_##minor, "fi_getinfo", "FABRIC_" #major "." #minor);       \
    static int getinfo_##major##_##minor(uint32_t version, const char *node, const char *service, uint64_t flags,   \
                                         const struct fi_info *hints, struct fi_info **info)                        \
    {                                                                                                               \
        return get_info(FT_NEXT(getinfo_##major##_##minor), FT_CALLER, version, node, service, flags, hints, info); \
    }

DEFINE_GETINFO(1, 0)
DEFINE_GETINFO(1, 1)
DEFINE_GETINFO(1, 2)
DEFINE_GETINFO(1, 3)
DEFINE_GETINFO(1, 7)
DEFINE_GETINFO(1, 8)
DEFINE_GETINFO(1, 9)

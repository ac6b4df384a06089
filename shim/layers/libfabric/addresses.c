#include "layers/libfabric/addresses.h"

#include "layers/sockets/ip.h"
#include "record/facts.h"

#include <errno.h>
#include <string.h>

enum { GID_SIZE = 16, EFA_ADDRESS_SIZE = 32, IB_ADDRESS_SIZE = 48, IB_GID_OFFSET = 8, ADDRESS_BITS = 64 };

static const struct ofi_domain *domain_of(const struct ofi_addresses *addresses)
{
    return (const struct ofi_domain *)addresses->object.from;
}

static bool is_efa(const struct ofi_domain *domain)
{
    /* By name: the numbers of address formats differ between versions. */
    return strcmp(domain->object.provider, "efa") == 0;
}

/* How far the next address in an array lies from this one; 0 in a format that we cannot read. */
static size_t address_size(const struct ofi_domain *domain, const void *address)
{
    if (is_efa(domain))
        return EFA_ADDRESS_SIZE;
    switch (domain->address_format) {
    case FI_SOCKADDR_IB:
        return IB_ADDRESS_SIZE;
    case FI_SOCKADDR:
    case FI_SOCKADDR_IN:
    case FI_SOCKADDR_IN6: {
        sa_family_t family;
        memcpy(&family, address, sizeof family);
        return family == AF_INET ? sizeof(struct sockaddr_in) : family == AF_INET6 ? sizeof(struct sockaddr_in6) : 0;
    }
    default:
        return 0;
    }
}

static int32_t peer_with_gid(const struct ofi_domain *domain, const unsigned char *address, size_t offset)
{
    if (domain->address_size < offset + GID_SIZE)
        return FT_PEER_NONE;
    const bool local = memcmp(address + offset, domain->address + offset, GID_SIZE) == 0;
    if (local && domain->local_channel != domain->channel)
        return FT_PEER_THIS_HOST;
    char text[INET6_ADDRSTRLEN];
    inet_ntop(AF_INET6, address + offset, text, sizeof text);
    return ft_peer(text, local);
}

int32_t ofi_peer_at(const struct ofi_domain *domain, const void *address)
{
    FT_KEEP_ERRNO;
    const size_t size = address ? address_size(domain, address) : 0;
    if (!size)
        return ofi_only_peer(domain);
    if (is_efa(domain))
        return peer_with_gid(domain, address, 0);
    if (domain->address_format == FI_SOCKADDR_IB)
        return peer_with_gid(domain, address, IB_GID_OFFSET);
    struct ft_ip ip;
    return ft_ip_parse(&ip, address, size) ? ft_ip_peer(&ip) : FT_PEER_NONE;
}

int32_t ofi_only_peer(const struct ofi_domain *domain)
{
    const char *provider = domain->object.provider;
    return strcmp(provider, "shm") == 0 || strcmp(provider, "sm2") == 0 ? FT_PEER_THIS_HOST : FT_PEER_NONE;
}

static void remember(struct ofi_addresses *addresses, fi_addr_t address, int32_t peer)
{
    if (address != FI_ADDR_NOTAVAIL)
        ft_map_put(&addresses->peers, address & addresses->mask, (void *)(intptr_t)(peer + OFI_PEER_BIAS));
}

/* Without `numbers`, or before an asynchronous insertion has filled them in, a table numbers its entries in order. */
static void remember_all(struct ofi_addresses *addresses, const char *array, size_t count, const fi_addr_t *numbers)
{
    FT_KEEP_ERRNO;
    const uint64_t first = atomic_fetch_add(&addresses->inserted, count);
    for (size_t i = 0; array && i < count; i++) {
        const size_t size = address_size(domain_of(addresses), array);
        if (!size)
            return;
        remember(addresses, numbers && !addresses->asynchronous ? numbers[i] : first + i,
                 ofi_peer_at(domain_of(addresses), array));
        array += size;
    }
}

static int insert(struct fid_av *fid, const void *array, size_t count, fi_addr_t *numbers, uint64_t flags,
                  void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, CONNECT, "fi_av_insert");
    struct ofi_addresses *addresses = ofi_state(&fid->fid);
    struct ft_call call;
    if (!ofi_call_on(&call, &op, FT_CALLER, &addresses->object))
        return OFI_REAL(av, addresses->table)->insert(fid, array, count, numbers, flags, context);
    ft_detail(&call.details, "count", "%zu", count);
    ft_call_enter(&call);
    const int result = OFI_REAL(av, addresses->table)->insert(fid, array, count, numbers, flags, context);
    ft_detail(&call.details, "inserted", "%d", result > 0 ? result : 0);
    const bool refused = result >= 0 && (size_t)result < count && !addresses->asynchronous;
    ofi_call_leave(&call, refused ? -FI_EADDRNOTAVAIL : result);
    if (result >= 0)
        remember_all(addresses, array, count, numbers);
    return result;
}

static int insert_by_name(struct fid_av *fid, const char *node, const char *service, fi_addr_t *number, uint64_t flags,
                          void *context)
{
    static struct ft_op op = FT_OP(LIBFABRIC, CONNECT, "fi_av_insertsvc");
    struct ofi_addresses *addresses = ofi_state(&fid->fid);
    const struct fi_ops_av *real = addresses->table.real;
    struct ft_call call;
    if (!ofi_call_on(&call, &op, FT_CALLER, &addresses->object))
        return real->insertsvc(fid, node, service, number, flags, context);
    ft_detail_text(&call.details, "node", node);
    ft_detail_text(&call.details, "service", service);
    ft_call_enter(&call);
    const int result = real->insertsvc(fid, node, service, number, flags, context);
    if (result == 1 && number) {
        /* Only the provider knows what the name stood for. */
        FT_KEEP_ERRNO;
        struct sockaddr_storage resolved = {0};
        size_t size = sizeof resolved;
        const bool is_ip = domain_of(addresses)->address_format <= FI_SOCKADDR_IN6;
        const bool known = is_ip && !real->lookup(fid, *number, &resolved, &size);
        remember_all(addresses, known ? (const char *)&resolved : NULL, 1, number);
    }
    return ofi_call_leave(&call, result);
}

static void destroy(struct ofi_object *object)
{
    ft_map_clear(&((struct ofi_addresses *)object)->peers);
}

void ofi_adopt_addresses(struct fid_av *fid, struct ofi_domain *domain, const struct fi_av_attr *attr)
{
    static const struct ofi_class class = {.destroy = destroy};
    static const struct fi_ops_av wrappers = {
        .size = offsetof(struct fi_ops_av, av_set), .insert = insert, .insertsvc = insert_by_name};
    struct ofi_addresses *addresses = ofi_adopt(&fid->fid, sizeof *addresses, &class, &domain->object);
    if (!addresses)
        return;
    const int context_bits = attr ? attr->rx_ctx_bits : 0;
    addresses->mask = context_bits > 0 && context_bits < ADDRESS_BITS ? UINT64_MAX >> context_bits : UINT64_MAX;
    addresses->asynchronous = attr && (attr->flags & FI_EVENT);
    ofi_wrap(&addresses->object, &addresses->table, &fid->ops, &wrappers);
}

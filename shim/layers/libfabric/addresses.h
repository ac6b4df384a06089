/* Address vectors: which host each fi_addr_t is on. */
#ifndef FT_OFI_ADDRESSES_H
#define FT_OFI_ADDRESSES_H

#include "layers/libfabric/domain.h"

struct ofi_addresses {
    struct ofi_object object;
    struct ofi_table table;
    struct ft_map peers; /* from fi_addr_t to peer + OFI_PEER_BIAS */
    uint64_t mask;       /* takes the number of a receive context out of an address */
    _Atomic uint64_t inserted;
    bool asynchronous;
};

/* Makes every peer, the special ones too, a value that a map can hold. */
enum { OFI_PEER_BIAS = 16 };

void ofi_adopt_addresses(struct fid_av *fid, struct ofi_domain *domain, const struct fi_av_attr *attr);

/* The peer at an address in the domain's format, which may be NULL. */
int32_t ofi_peer_at(const struct ofi_domain *domain, const void *address);

/* The peer that all of a domain's traffic goes to, if its provider cannot leave the host; else FT_PEER_NONE. */
int32_t ofi_only_peer(const struct ofi_domain *domain);

FT_INLINE int32_t ofi_peer_of(struct ofi_addresses *addresses, fi_addr_t address)
{
    const intptr_t biased = (intptr_t)ft_map_get(&addresses->peers, address & addresses->mask);
    return biased ? (int32_t)(biased - OFI_PEER_BIAS) : FT_PEER_NONE;
}

#endif

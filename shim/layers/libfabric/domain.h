/* Fabrics and domains, from which every other object is opened. */
#ifndef FT_OFI_DOMAIN_H
#define FT_OFI_DOMAIN_H

#include "layers/libfabric/object.h"
#include "layers/libfabric/requests.h"

#include <rdma/fi_domain.h>

enum { OFI_ADDRESS_SIZE = 64 };

struct ofi_domain {
    struct ofi_object object;
    struct ofi_table memory;
    struct ofi_requests shared_receives; /* a shared context's complete on the queue of whichever endpoint matched */
    bool serialized;                     /* the program promised that no two threads use one queue at once */
    uint8_t channel;
    uint8_t local_channel; /* for peers on this host: another, if the provider hands them to shm */

    uint32_t address_format;
    size_t address_size; /* of `address`, its own; 0 if it has none */
    unsigned char address[OFI_ADDRESS_SIZE];
};

/* Starts tracing a domain that `site` opened. */
void ofi_adopt_domain(struct fid_domain *fid, struct ofi_object *fabric, const struct fi_info *info, uintptr_t site);

/* Whether the provider whose fabric this thread opened last has since opened the shm provider for itself. */
FT_SHARED FT_THREAD_LOCAL bool ofi_has_shm_helper;

FT_SHARED const struct fi_ops_mr ofi_memory_wrappers;

#endif

/* The traffic of NCCL, RCCL and HCCL, whichever layer carries it. */
#ifndef WHY_NCCL_H
#define WHY_NCCL_H

#include "why/host.h"
#include "why/layer.h"

/*
 * Called last by a layer's describe(). If the channel has an `owner` detail, puts that library on top of the route
 * and says why it chose this fabric. Otherwise does nothing.
 */
void nccl_describe(const struct process *process, const struct channel *channel, struct route *route);

/* The library that the process used, as its `collectives` fact; or NULL. The subject is its name. */
const struct fact *collective_library(const struct process *process);

/* The setting that keeps the library off RDMA, or NULL. */
const struct setting *nccl_told_to_use_sockets(const struct process *process);

/* The EFA device that the library cannot use for want of its network plug-in, or NULL. */
const struct rdma_device *nccl_lacks_plug_in(const struct process *process);

/* The usable device that the library never saw, because libibverbs was never loaded; or NULL. */
const struct rdma_device *nccl_lacks_libibverbs(const struct process *process);

#endif

/* The traffic of NCCL, RCCL and HCCL, whichever layer carries it. */
#ifndef WHY_NCCL_H
#define WHY_NCCL_H

#include "why/layer.h"

/*
 * Called last by a layer's describe(). If the channel has an `owner` detail, puts that library on top of the route
 * and says why it chose this fabric. Otherwise does nothing.
 */
void nccl_describe(const struct why *why, const struct process *process, const struct channel *channel,
                   struct route *route);

#endif

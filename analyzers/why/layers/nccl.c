#include "why/layers/nccl.h"

void nccl_describe(const struct why *why, const struct process *process, const struct channel *channel,
                   struct route *route)
{
    (void)why, (void)process;
    const char *owner = detail(channel->details, "owner");
    if (owner)
        route->above = owner;
}

#include "why/layer.h"

const struct why_layer why_layer_MPI = {0};

void mpi_describe(const struct why *why, const struct process *process, enum scope scope, enum ft_layer lower_layer,
                  const struct route *lower, struct route *route)
{
    (void)why, (void)process, (void)lower_layer, (void)lower;
    route->label = "MPI";
    route->fabric = scope == SCOPE_WITHIN_HOST ? FABRIC_SHM : FABRIC_OTHER;
}

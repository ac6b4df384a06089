/* What `why` asks of each layer. The answers are in the files under layers/. */
#ifndef WHY_LAYER_H
#define WHY_LAYER_H

#include "why/why.h"

/* One layer's part in a path. Its strings are interned or static. */
struct route {
    bool ignored; /* not the program's traffic (a launcher's), or already counted by the layer that owns it */
    enum fabric fabric;
    enum scope scope;          /* if the transport itself says; else it is taken from the peer */
    const char *label;         /* its entry in the stack: "libfabric tcp;ofi_rxm" */
    const char *below;         /* an entry under that one, for a layer that is in use but out of sight; or NULL */
    const char *above;         /* who drove it, if that is not MPI: "NCCL"; or NULL */
    const char *device, *link; /* or NULL, and then taken from the layers below */
    enum decision decided_by;
    const char *reason; /* names the setting, where one decided; or NULL */
};

static inline void route_decide(struct route *route, enum decision decision, const char *reason)
{
    route->decided_by = decision;
    route->reason = reason;
}

/* Any member may be NULL. */
struct why_layer {
    /* Adds what the layer could have used, each with its verdict. */
    void (*add_candidates)(struct why *why, const struct process *process);

    /* Describes a channel that carried traffic. `route` starts zeroed. */
    void (*describe)(const struct process *process, const struct channel *channel, struct route *route);

    /* Whether a failure is normal probing. `example` is the first such call that was kept, or NULL. */
    bool (*is_probing)(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example);
};

#define WHY_LAYER_DECLARATION(id, name) extern const struct why_layer why_layer_##id;
FT_LAYERS(WHY_LAYER_DECLARATION)

const struct why_layer *why_layer(enum ft_layer layer);

/*
 * MPI's part in a path in `scope` that `lower` (a route of `lower_layer`) carried. When no traced layer carried it,
 * `lower` is NULL and MPI says which fabric it must have been, or that it is `ignored`: there was no such traffic.
 * Of the two decisions, `why` reports a fallback first, then a setting, then the lower layer's.
 */
void mpi_describe(const struct process *process, enum scope scope, enum ft_layer lower_layer, const struct route *lower,
                  struct route *route);

#endif

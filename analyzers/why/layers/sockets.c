#include "why/layers/sockets.h"

#include "why/layer.h"
#include "why/layers/nccl.h"

#include <errno.h>

static const struct owner {
    const char *name, *title;
    enum ft_layer counted_by; /* the layer that has counted its traffic already; FT_LAYER_SOCKETS if none has */
    bool is_control;          /* it carries nothing that the program sends through a fabric */
} owners[] = {
    {"open-mpi", "Open MPI's TCP transport", FT_LAYER_SOCKETS, false},
    {"mpi", "MPI's TCP transport", FT_LAYER_SOCKETS, false},
    {"libfabric", "libfabric", FT_LAYER_LIBFABRIC, false},
    {"ucx", "UCX", FT_LAYER_UCX, false},
    {"dapl", "DAPL", FT_LAYER_SOCKETS, true},
    {"rdmacm", "the RDMA connection manager", FT_LAYER_SOCKETS, true},
    {"launcher", "the launcher's client", FT_LAYER_SOCKETS, true},
    {"program", "the program", FT_LAYER_SOCKETS, true},
};

/* NULL for a collective library, which goes by its own name. */
static const struct owner *owner_called(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
        if (same_text(owners[i].name, name))
            return &owners[i];
    return NULL;
}

const char *socket_owner_title(const char *name)
{
    const struct owner *owner = owner_called(name);
    return owner ? owner->title : name;
}

static void describe(const struct process *process, const struct channel *channel, struct route *route)
{
    route->fabric = FABRIC_TCP;
    route->label = "sockets";
    if (*channel->device) {
        route->device = channel->device;
        route->link = device_link(process, channel->device);
    }
    const struct owner *owner = owner_called(detail(channel->details, "owner"));
    if (!owner) {
        nccl_describe(process, channel, route);
        return;
    }
    const bool counted = owner->counted_by != FT_LAYER_SOCKETS && uses_layer(process, owner->counted_by);
    route->ignored = owner->is_control || counted;
}

static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    const bool ended_well = !process_ended_badly(process);
    /* Libraries try ports and addresses in turn, and peers hang up as they finish. */
    if (same_text(failure->op->name, "bind") && failure->code == EADDRINUSE)
        return ended_well || process_fact(process, "tcp-listen", NULL);
    if (example && call_is_within(example, process_call_with_role(process, FT_ROLE_FINALIZE)))
        return true;
    return ended_well && why->run->outcome == OUTCOME_FINISHED && failure->code != EMFILE && failure->code != ENFILE;
}

const struct why_layer why_layer_SOCKETS = {.describe = describe, .is_probing = is_probing};

#include "why/layer.h"

#include <errno.h>

static void add_candidates(struct why *why, const struct process *process)
{
    if (process_sent_on(process, FT_LAYER_SCIF, NULL))
        why_add_candidate(
            why, process,
            &(struct candidate){FT_LAYER_SCIF, "scif", FABRIC_SCIF, VERDICT_CHOSEN, "it carried traffic"});
}

static void describe(const struct process *process, const struct channel *channel, struct route *route)
{
    (void)channel;
    route->fabric = FABRIC_SCIF;
    route->label = "SCIF";
    if (!uses_layer(process, FT_LAYER_MPI))
        route_decide(route, DECIDED_ONLY_OPTION, "the program calls SCIF itself");
}

/* These only mean "not yet". */
static bool is_probing(const struct why *why, const struct process *process, const struct failure *failure,
                       const struct call *example)
{
    (void)why;
    (void)process;
    (void)example;
    return failure->code == EAGAIN || failure->code == EINPROGRESS || failure->code == EINTR;
}

const struct why_layer why_layer_SCIF = {add_candidates, describe, is_probing};

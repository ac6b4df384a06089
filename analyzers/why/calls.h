/* Reading a process's control calls and the lines that its libraries logged, whatever the layer. Text is interned. */
#ifndef WHY_CALLS_H
#define WHY_CALLS_H

#include "trace/model.h"

/* Whether the process made any call of `layer`. */
static inline bool uses_layer(const struct process *process, enum ft_layer layer)
{
    return process->layers_used & FT_LAYER_BIT(layer);
}

/* `call` may be NULL. */
static inline bool call_succeeded(const struct call *call)
{
    return call && call->finished && !call->failed;
}

/* A detail among a call's arguments or else its results. */
const char *call_detail(const struct call *call, const char *key);
int64_t call_number(const struct call *call, const char *key); /* or UNKNOWN_NUMBER */

/* Steps through the failed calls of a layer that were kept. */
const struct call *next_failed_call(const struct process *process, enum ft_layer layer, guint *position);

#define FOR_EACH_FAILED_CALL(call, process, layer)                                 \
    for (guint call##_position = 0, call##_once = 1; call##_once; call##_once = 0) \
        for (const struct call *call; (call = next_failed_call(process, layer, &call##_position));)

/* The first failed call whose name starts with `prefix` and whose error is in `errors` (between commas), or NULL. */
const struct call *failed_call(const struct process *process, const char *prefix, const char *errors);

/* How many calls succeeded, kept or not, of the operations that match `name`. */
uint64_t count_successes(const struct process *process, bool (*matches)(const struct op *op, const char *name),
                         const char *name);

/* For a summary, being the same on every rank: "ibv_create_cq failed with ENOMEM". */
const char *call_failure(const struct call *call);

/* For evidence: "ibv_create_cq(device=mlx5_0, entries=1024) failed with ENOMEM, 210 ms into MPI_Init". */
const char *call_describe(const struct call *call);

/* The first logged line that has `text` and, unless it is NULL, `also`; or NULL. */
const struct log_line *logged_line(const struct process *process, const char *text, const char *also);

/* 'ucx logged "..." during ucp_init'. */
const char *log_describe(const struct log_line *line);

#endif

#include "layers/ucx/datatypes.h"

#include "core/recorder.h"

FT_THREAD_LOCAL size_t ft_ucx_packed_size;

/* An MPI has one such function for all its datatypes. Only the first that a process brings is watched. */
static size_t (*_Atomic watched_packed_size)(void *state);

static size_t note_packed_size(void *state)
{
    return ft_ucx_packed_size = atomic_load_explicit(&watched_packed_size, memory_order_relaxed)(state);
}

FT_INTERPOSE(ft_ucp, ucp_dt_create_generic);
FT_EXPORT ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t *ops, void *context, ucp_datatype_t *datatype_p)
{
    if (!ops || !ops->packed_size || !ft_layer_enabled(FT_LAYER_UCX))
        return FT_NEXT(ucp_dt_create_generic)(ops, context, datatype_p);
    ucp_generic_dt_ops_t copy = *ops;
    size_t (*watched)(void *) = NULL;
    if (atomic_compare_exchange_strong(&watched_packed_size, &watched, ops->packed_size) || watched == ops->packed_size)
        copy.packed_size = note_packed_size;
    return FT_NEXT(ucp_dt_create_generic)(&copy, context, datatype_p);
}

uint64_t ft_ucx_vector_bytes(const ucp_dt_iov_t *vector, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += vector[i].length;
    return bytes;
}

/* How many bytes a buffer of one of UCX's datatypes holds. */
#ifndef FT_UCX_DATATYPES_H
#define FT_UCX_DATATYPES_H

#include "layers/ucx/ucx.h"

/* What the program's own `packed_size` last told UCX on this thread: the size of a generic datatype's buffer. */
FT_SHARED FT_THREAD_LOCAL size_t ft_ucx_packed_size;

uint64_t ft_ucx_vector_bytes(const ucp_dt_iov_t *vector, size_t count);

FT_INLINE bool ft_ucx_is_contiguous(ucp_datatype_t datatype)
{
    return (datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG;
}

FT_INLINE bool ft_ucx_is_generic(ucp_datatype_t datatype)
{
    return (datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_GENERIC;
}

/* 0 for a generic datatype, whose size is known only once UCX has asked for it. */
FT_INLINE uint64_t ft_ucx_bytes(const void *buffer, size_t count, ucp_datatype_t datatype)
{
    if (FT_LIKELY(ft_ucx_is_contiguous(datatype)))
        return count * (datatype >> UCP_DATATYPE_SHIFT);
    return (datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_IOV && buffer ? ft_ucx_vector_bytes(buffer, count) : 0;
}

#endif

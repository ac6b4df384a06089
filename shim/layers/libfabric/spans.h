/* Beginning the span of a libfabric data call, unless libfabric is calling itself. */
#ifndef FT_OFI_SPANS_H
#define FT_OFI_SPANS_H

#include "record/span.h"

FT_INLINE bool ofi_span_begin(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    return !ft_inside(FT_LAYER_LIBFABRIC) && ft_span_begin(span, op, site, timing);
}

FT_INLINE bool ofi_span_begin_usual(struct ft_span *span, struct ft_op *op, uintptr_t site, enum ft_timing timing)
{
    return FT_LIKELY(!ft_inside(FT_LAYER_LIBFABRIC)) && ft_span_begin_usual(span, op, site, timing);
}

#endif

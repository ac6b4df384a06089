/* The bare tracepoints that the benchmark compares with: one number, and the fields of a fabtrace operation. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bare
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "cluster/tracepoints.h"

#if !defined(BARE_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BARE_TRACEPOINTS_H

#include "events.h"

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bare, number,
    LTTNG_UST_TP_ARGS(uint64_t, value),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, value, value)))

#define BARE_FIELD(type, name) lttng_ust_field_integer(ft_##type, name, value)
LTTNG_UST_TRACEPOINT_EVENT(bare, operation,
    LTTNG_UST_TP_ARGS(uint64_t, value),
    LTTNG_UST_TP_FIELDS(BARE_FIELD(u64, process) BARE_FIELD(u16, thread) FT_FIELDS_operation(BARE_FIELD, , )))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>

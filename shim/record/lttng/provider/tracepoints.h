/* The schema as LTTng-UST tracepoints. liblttng-ust includes this file several times, once for each stage. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER fabtrace
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "record/lttng/provider/tracepoints.h"

#if !defined(FT_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define FT_TRACEPOINTS_H

#include "record/lttng/provider/provider.h"

#include <lttng/tracepoint.h>

/* clang-format off */
#define FT_UST_NUMBER(type, name) lttng_ust_field_integer(ft_##type, name, event->name)
#define FT_UST_STRING(name) lttng_ust_field_string(name, event->name)
#define FT_UST_WORDS(name) lttng_ust_field_sequence(uint64_t, name, event->name.items, uint32_t, event->name.length)

#define FT_UST_PROFILE_EVENT(id, name)                                                      \
    LTTNG_UST_TRACEPOINT_EVENT(fabtrace, name,                                              \
        LTTNG_UST_TP_ARGS(const struct ft_origin *, origin, const struct ft_event_##name *, event), \
        LTTNG_UST_TP_FIELDS(                                                                \
            lttng_ust_field_integer_hex(uint64_t, of_process, origin->process)              \
            lttng_ust_field_integer(uint16_t, of_thread, origin->thread)                    \
            lttng_ust_field_integer(uint32_t, record_number, origin->number)                \
            lttng_ust_field_integer(uint64_t, recorded_ns, origin->time_ns)                 \
            lttng_ust_field_integer(uint16_t, format, FT_FORMAT_VERSION)                    \
            FT_FIELDS_##name(FT_UST_NUMBER, FT_UST_STRING, FT_UST_WORDS)))

FT_PROFILE_EVENTS(FT_UST_PROFILE_EVENT)

/* Always whole, never a `repeat`: a discarded or overwritten event must not change the meaning of later ones. */
LTTNG_UST_TRACEPOINT_EVENT(fabtrace, operation,
    LTTNG_UST_TP_ARGS(uint64_t, process, uint16_t, thread, const struct ft_event_operation *, event),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer_hex(uint64_t, of_process, process)
        lttng_ust_field_integer(uint16_t, of_thread, thread)
        FT_FIELDS_operation(FT_UST_NUMBER, FT_UST_STRING, FT_UST_WORDS)))

LTTNG_UST_TRACEPOINT_EVENT(fabtrace, operations_sent,
    LTTNG_UST_TP_ARGS(uint64_t, process, uint64_t, count),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer_hex(uint64_t, of_process, process)
        lttng_ust_field_integer(uint64_t, sent, count)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>

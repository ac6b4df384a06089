/*
 * The event schema. It generates the C structs, the CTF metadata, the codec's tables and the LTTng tracepoints.
 *
 * N(type, name) is a number, S(name) a string and A(name) an array of 64-bit words. Numbers come first, so that
 * their place in a trace is their place in the struct: a *row* is an event that the shim keeps updating in place.
 * A `details` string holds one `key=value` a line. Times are nanoseconds on the host's trace clock.
 */
#ifndef FT_EVENTS_H
#define FT_EVENTS_H

#include "events_mpi.h"
#include "vocabulary.h"

#include <stdint.h>

enum { FT_FORMAT_VERSION = 1 };

/* Of one process. Readers refuse an operation's id or a thread's index beyond these. */
enum { FT_MAX_OPS = 1024, FT_MAX_THREADS = 4096 };

/* clang-format off */

/* First in every process's stream. `world` tells apart the MPI jobs of one launch; 0 outside any. */
#define FT_FIELDS_process(N, S, A) \
    N(u64, started_ns) N(i64, epoch_offset_ns) N(u64, arguments_hash) N(u64, world) N(u32, pid) N(u32, parent_pid) \
    N(u32, disabled_layers) N(u8, full) S(run) S(job) S(host) S(user) S(program) S(executable)

/* Row. A heartbeat renews `alive_ns`, and `alive_epoch_ns` (the wall clock then), every `heartbeat_ms`. */
#define FT_FIELDS_status(N, S, A) \
    N(u64, alive_ns) N(u64, alive_epoch_ns) N(u64, lost_events) N(u64, dropped_details) N(u64, paused_ns) \
    N(u64, paused_since_ns) N(i32, rank) N(i32, size) N(i32, exit_status) N(u32, heartbeat_ms) N(u8, ending) \
    N(u8, buffered)

/* Dictionaries, each entry written before its first use. A module's addresses less `bias` are those of its file. */
#define FT_FIELDS_op(N, S, A) N(u16, id) N(u8, layer) N(u8, role) S(name)
#define FT_FIELDS_module(N, S, A) N(u64, start) N(u64, end) N(u64, bias) S(path) S(build_id)
#define FT_FIELDS_channel(N, S, A) N(u8, id) N(u8, layer) S(name) S(device) S(details)
#define FT_FIELDS_peer(N, S, A) N(i32, id) N(u8, local) S(address)

/* Something true of the process or its host, or a line that a library logged, during control call `call` (0: none). */
#define FT_FIELDS_fact(N, S, A) N(u32, call) N(u8, host_wide) S(topic) S(subject) S(details)
#define FT_FIELDS_log(N, S, A) N(u32, call) N(u8, layer) N(u8, level) S(source) S(text)

/* A control call, made during control call `parent` and directly inside operation `inside` (0: none). */
#define FT_FIELDS_enter(N, S, A) \
    N(u64, start_ns) N(u64, site) N(u32, call) N(u32, parent) N(u16, op) N(u16, inside) S(name) S(details)
#define FT_FIELDS_leave(N, S, A) \
    N(u64, duration_ns) N(i64, code) N(u32, call) N(u8, failed) S(error) S(message) S(details) A(stack)

/* Row. Counts every failure of one operation with one code; the first few also have `enter` and `leave`. */
#define FT_FIELDS_failure(N, S, A) N(u64, count) N(u64, first_ns) N(u64, last_ns) N(i64, code) N(u16, op) S(error)

/*
 * Row. A thread's outermost call, current or latest. `since_ns` is when it last entered or left a call that was not
 * an empty poll (0: not long before `polled_ns`, the latest empty poll that was timed).
 */
#define FT_FIELDS_thread(N, S, A) \
    N(u64, since_ns) N(u64, polled_ns) N(u64, site) N(i32, peer) N(i32, tag) N(u32, context) N(u32, tid) \
    N(u16, op) N(u8, state)

/*
 * Row. A thread's operations of one kind, size class, channel and site, or enclosing operation when nested. Each
 * timed one stands for some number of them, its weight; `timed_ns` and `weight` are sums, weighted.
 */
#define FT_FIELDS_series(N, S, A) \
    N(u64, count) N(u64, bytes) N(u64, timed_ns) N(u64, weight) N(u64, max_ns) N(u64, errors) N(u64, site) \
    N(u16, index) N(u16, op) N(u16, inside) N(u8, kind) N(u8, size_class) N(u8, channel) N(u8, flags)

/* Row. Some of a thread's histogram cells; see histogram.h. */
#define FT_FIELDS_cells(N, S, A) A(cells)

/* Row. What a thread exchanged with one peer on one channel (0: MPI), from inside the layers in `enclosing`. */
#define FT_FIELDS_traffic(N, S, A) \
    N(u64, sent) N(u64, sent_bytes) N(u64, send_ns) N(u64, received) N(u64, received_bytes) N(u64, receive_ns) \
    N(i32, peer) N(u16, enclosing) N(u8, channel) N(u8, paused)

/* Row. A thread's running totals over its outermost calls: a sequence of struct ft_timeline_point, zeros unused. */
#define FT_FIELDS_timeline(N, S, A) A(points)

/* One operation: a row for each of a thread's slowest, and in `full` mode an event for every one. */
#define FT_FIELDS_operation(N, S, A) \
    N(u64, end_ns) N(u64, duration_ns) N(u64, site) N(u64, bytes) N(i32, peer) N(i32, tag) N(u32, context) \
    N(u16, op) N(u16, inside) N(u8, kind) N(u8, channel) N(u8, failed) N(u8, slot)
#define FT_FIELDS_slowest FT_FIELDS_operation

/* An `operation` that differs only in its times from the packet's latest one with this `slot`. */
#define FT_FIELDS_repeat(N, S, A) N(u32, duration_ns) N(u8, slot)

/* E(id, name). Ids are stored: never reuse one. */
#define FT_PLAIN_EVENTS(E) \
    E(1, process) E(2, op) E(3, module) E(4, channel) E(5, peer) E(6, fact) E(7, log) E(8, enter) E(9, leave)
#define FT_ROW_EVENTS(E) \
    E(10, status) E(11, failure) E(12, thread) E(13, series) E(14, cells) E(15, traffic) E(16, timeline) \
    E(17, slowest) FT_MPI_ROW_EVENTS(E)
#define FT_PROFILE_EVENTS(E) FT_PLAIN_EVENTS(E) FT_ROW_EVENTS(E)
#define FT_OPERATION_EVENTS(E) E(18, operation) E(19, repeat)
#define FT_EVENTS(E) FT_PROFILE_EVENTS(E) FT_OPERATION_EVENTS(E)

/* clang-format on */

enum { FT_EVENT_IDS = 32 };

struct ft_timeline_point {
    uint64_t time_ns, call_ns, calls, bytes;
};

typedef uint8_t ft_u8;
typedef uint16_t ft_u16;
typedef uint32_t ft_u32;
typedef uint64_t ft_u64;
typedef int32_t ft_i32;
typedef int64_t ft_i64;

struct ft_words {
    const uint64_t *items; /* NULL writes `length` zeros */
    uint64_t length;
};

#define FT_EVENT_ID(id, name) FT_EVENT_##name = (id),
enum ft_event_id { FT_EVENTS(FT_EVENT_ID) };
#undef FT_EVENT_ID

#define FT_NUMBER_MEMBER(type, name) ft_##type name;
#define FT_STRING_MEMBER(name) const char *name;
#define FT_WORDS_MEMBER(name) struct ft_words name;
#define FT_EVENT_STRUCT(id, name)                                             \
    struct ft_event_##name {                                                  \
        FT_FIELDS_##name(FT_NUMBER_MEMBER, FT_STRING_MEMBER, FT_WORDS_MEMBER) \
    };
FT_EVENTS(FT_EVENT_STRUCT)

/* The time of all of a series' operations, from those that were timed. */
static inline uint64_t ft_estimated_ns(const struct ft_event_series *row)
{
    if (row->weight == row->count || !row->weight)
        return row->timed_ns;
    const double ns = (double)row->timed_ns * (double)row->count / (double)row->weight;
    return ns < (double)INT64_MAX ? (uint64_t)ns : INT64_MAX;
}

#define FT_EVENT_MEMBER(id, name) struct ft_event_##name name;
union ft_event {
    FT_EVENTS(FT_EVENT_MEMBER)
};

#endif

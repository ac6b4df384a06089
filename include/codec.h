/* The bytes of a trace's streams, which ft_metadata() describes to other CTF readers. Little-endian, like our hosts. */
#ifndef FT_CODEC_H
#define FT_CODEC_H

#include "events.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define FT_CTF_MAGIC 0xC1FC1FC1U
#define FT_METADATA_FILE "metadata"
#define FT_PROFILE_SUFFIX ".profile"
#define FT_OPERATIONS_SUFFIX ".operations"

/* A process has one profile stream, of one packet, and in `full` mode an operations stream for each thread. */
enum ft_stream_id { FT_STREAM_PROFILE, FT_STREAM_OPERATIONS };

struct ft_packet_header {
    uint32_t magic;
    uint16_t stream_id;
    uint16_t format;
    uint64_t process; /* random; the same in all of a process's streams */
    uint64_t content_bits;
    uint64_t packet_bits;
};

static inline struct ft_packet_header ft_packet_header(enum ft_stream_id stream, uint64_t process, uint64_t content,
                                                       uint64_t size)
{
    return (struct ft_packet_header){FT_CTF_MAGIC, (uint16_t)stream, FT_FORMAT_VERSION, process, content * 8, size * 8};
}

/* Starts each event of a profile stream, at a multiple of FT_EVENT_ALIGNMENT. Fields are aligned to their size. */
struct ft_event_header {
    uint64_t timestamp;
    uint16_t id;
    uint16_t thread; /* numbered from 1; 0 is the recorder's own */
    uint32_t size;   /* of the payload */
};

/*
 * An operations stream is unaligned: a byte of event id, the end time (all 64 bits for `operation`, which leaves out
 * its `end_ns`, and the low 32 for `repeat`), then the fields.
 */
enum {
    FT_EVENT_ALIGNMENT = 8,
    FT_OPERATION_BYTES = 1 + offsetof(struct ft_event_operation, slot) + 1,
    FT_REPEAT_BYTES = 1 + 4 + 4 + 1,
    FT_OPERATION_SLOTS = 256,
};

enum ft_field_type { FT_FIELD_UNSIGNED, FT_FIELD_SIGNED, FT_FIELD_STRING, FT_FIELD_WORDS };

struct ft_field {
    const char *name;
    uint8_t type;    /* enum ft_field_type */
    uint8_t size;    /* of a number */
    uint16_t offset; /* in the C struct */
};

struct ft_event_class {
    const char *name;
    const struct ft_field *fields;
    size_t field_count;
    size_t struct_size;
};

/* The class of event `id`, or NULL if there is none. */
const struct ft_event_class *ft_event_class(unsigned id);

static inline size_t ft_align(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

/* Writes the payload of `event`, a struct ft_event_*, and returns its size. With `out` NULL it only measures. */
size_t ft_encode(unsigned id, const void *event, char *out);

struct ft_record {
    struct ft_event_header header;
    size_t offset;        /* of the header in its stream: a row's identity */
    union ft_event event; /* its strings and arrays point into the stream */
};

enum ft_decoded { FT_DECODED, FT_DECODED_END, FT_DECODED_DAMAGE };

/* Decodes the event at or just after `*offset` of a profile stream's `size` bytes of content, and steps past it. */
enum ft_decoded ft_decode_next(const char *stream, size_t size, size_t *offset, struct ft_record *record);

/* How a host's trace clock is read: CPU ticks times `scale`, plus `origin_ns`. A scale of 0 is CLOCK_MONOTONIC. */
struct ft_calibration {
    uint64_t scale; /* nanoseconds a tick, in fixed point */
    uint64_t origin_ns;
};

/* Writes the CTF metadata of a host, as snprintf would. Trace clock plus `epoch_offset_ns` is the wall clock. */
size_t ft_metadata(char *out, size_t capacity, const char *host, const struct ft_calibration *calibration,
                   int64_t epoch_offset_ns);

/* The lines that `calibration` adds, if not NULL. By them, a host's later processes take over the first one's clock. */
#define FT_METADATA_CLOCK_SCALE "clock_scale = "
#define FT_METADATA_CLOCK_ORIGIN "clock_origin = "

#endif

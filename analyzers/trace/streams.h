/* Whole profile streams as events: for reading them, and for writing rewritten or converted ones. */
#ifndef STREAMS_H
#define STREAMS_H

#include "codec.h"
#include "trace/support.h"

enum { MAX_PROFILE_BYTES = 64 << 20 };

/* Reads up to `size` bytes at `offset` of a regular file, and returns how many there were, or -1. */
gssize stream_read_at(const char *path, void *bytes, size_t size, uint64_t offset, GError **error);

/* Whether this is the header of a packet of stream `id` that we can read. The error says what it is instead. */
bool packet_header_check(const struct ft_packet_header *header, enum ft_stream_id id, GError **error);

/* The metadata file of a host, made from the schema. */
char *metadata_text(const char *host, int64_t epoch_offset_ns);

/* Whether a host's folder has a metadata file that the built-in writer made. */
bool has_own_metadata(const char *folder);

struct profile_stream {
    char *bytes;
    size_t size;    /* of the content that is there */
    bool truncated; /* the packet header promised more */
    uint64_t process;
    size_t offset;
};

/* Reads at most `limit` bytes of the stream. The error says what is wrong with the file, without naming it. */
bool profile_stream_read(struct profile_stream *stream, const char *path, size_t limit, GError **error);
enum ft_decoded profile_stream_next(struct profile_stream *stream, struct ft_record *record);
void profile_stream_clear(struct profile_stream *stream);

/* A stream being built in memory: a valid packet after every call. */
GByteArray *profile_stream_new(uint64_t process);
void profile_stream_append(GByteArray *stream, const struct ft_record *record);

#endif

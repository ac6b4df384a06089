/* Whole profile streams as events: for reading them, and for writing rewritten or converted ones. */
#ifndef STREAMS_H
#define STREAMS_H

#include "codec.h"
#include "trace/support.h"

enum { MAX_PROFILE_BYTES = 64 << 20 };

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

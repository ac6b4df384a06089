#include "trace/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_regular(const char *path, GError **error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        return file;
    fail(error, "%s", file < 0 ? g_strerror(errno) : "it is not a regular file");
    if (file >= 0)
        close(file);
    return -1;
}

static gssize read_at(int file, char *bytes, size_t size, uint64_t offset, GError **error)
{
    size_t done = 0;
    for (ssize_t got; done < size && (got = pread(file, bytes + done, size - done, (off_t)(offset + done))) != 0;) {
        if (got < 0) {
            fail(error, "%s", g_strerror(errno));
            return -1;
        }
        done += (size_t)got;
    }
    return (gssize)done;
}

gssize stream_read_at(const char *path, void *bytes, size_t size, uint64_t offset, GError **error)
{
    const int file = open_regular(path, error);
    if (file < 0)
        return -1;
    const gssize got = read_at(file, bytes, size, offset, error);
    close(file);
    return got;
}

bool packet_header_check(const struct ft_packet_header *header, enum ft_stream_id id, GError **error)
{
    if (header->magic != FT_CTF_MAGIC)
        return fail(error, "it is damaged: it does not start as a CTF stream");
    if (header->format > FT_FORMAT_VERSION)
        return fail(error, "it has trace format %u, and this fabtrace reads up to format %d; use a newer fabtrace",
                    header->format, FT_FORMAT_VERSION);
    if (!header->format || header->stream_id != id || header->content_bits < 8 * sizeof *header ||
        header->content_bits > header->packet_bits || header->content_bits / 8 > MAX_PROFILE_BYTES)
        return fail(error, "it is damaged: its packet header makes no sense");
    return true;
}

static bool read_content(struct profile_stream *stream, int file, size_t limit, GError **error)
{
    struct ft_packet_header header;
    gssize got = read_at(file, (char *)&header, sizeof header, 0, error);
    if (got < 0)
        return false;
    if ((size_t)got < sizeof header)
        return fail(error, got ? "it is damaged: it ends inside its header" : "it is empty");
    if (!packet_header_check(&header, FT_STREAM_PROFILE, error))
        return false;
    const size_t content = header.content_bits / 8;
    stream->bytes = g_malloc(MIN(content, limit));
    got = read_at(file, stream->bytes, MIN(content, limit), 0, error);
    if (got < 0) {
        profile_stream_clear(stream);
        return false;
    }
    stream->size = (size_t)got;
    stream->truncated = stream->size < content;
    stream->process = header.process;
    stream->offset = sizeof header;
    return true;
}

bool profile_stream_read(struct profile_stream *stream, const char *path, size_t limit, GError **error)
{
    *stream = (struct profile_stream){0};
    const int file = open_regular(path, error);
    if (file < 0)
        return false;
    const bool read = read_content(stream, file, limit, error);
    close(file);
    return read;
}

enum ft_decoded profile_stream_next(struct profile_stream *stream, struct ft_record *record)
{
    const enum ft_decoded decoded = ft_decode_next(stream->bytes, stream->size, &stream->offset, record);
    return decoded == FT_DECODED_END && stream->truncated ? FT_DECODED_DAMAGE : decoded;
}

void profile_stream_clear(struct profile_stream *stream)
{
    g_free(stream->bytes);
    *stream = (struct profile_stream){0};
}

GByteArray *profile_stream_new(uint64_t process)
{
    const struct ft_packet_header header = ft_packet_header(FT_STREAM_PROFILE, process, sizeof header, sizeof header);
    return g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, sizeof header);
}

void profile_stream_append(GByteArray *stream, const struct ft_record *record)
{
    struct ft_event_header header = record->header;
    header.size = (uint32_t)ft_encode(header.id, &record->event, NULL);
    const size_t end = stream->len, start = ft_align(end, FT_EVENT_ALIGNMENT);
    g_byte_array_set_size(stream, (guint)(start + sizeof header + header.size));
    memset(stream->data + end, 0, start - end);
    memcpy(stream->data + start, &header, sizeof header);
    ft_encode(header.id, &record->event, (char *)stream->data + start + sizeof header);

    struct ft_packet_header *packet = (struct ft_packet_header *)(void *)stream->data;
    packet->content_bits = packet->packet_bits = 8 * (uint64_t)stream->len;
}

char *metadata_text(const char *host, int64_t epoch_offset_ns)
{
    const size_t size = ft_metadata(NULL, 0, host, NULL, epoch_offset_ns) + 1;
    char *text = g_malloc(size);
    ft_metadata(text, size, host, NULL, epoch_offset_ns);
    return text;
}

bool has_own_metadata(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, FT_METADATA_FILE, NULL);
    char start[128] = "";
    stream_read_at(path, start, sizeof start - 1, 0, NULL);
    return strstr(start, "tracer_name = \"fabtrace\"");
}

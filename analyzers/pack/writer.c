#include "pack/writer.h"

#include "pack/layout.h"
#include "render/text.h"
#include "trace/scratch.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 16, ENTRY_MODE = 0644, FILE_MODE = 0666 };

/* Higher levels take twice as long to make a trace 3% smaller. */
enum { COMPRESSION_LEVEL = 1, MEMBER_BYTES = 1 << 20 };

struct pack_writer {
    const char *file;
    char *temporary;
    int descriptor;
    struct archive *archive;
    struct libdeflate_compressor *compressor;
    int files;
};

/* Each block becomes a gzip member: libdeflate is three times as fast as libarchive's filter, but has no streams. */
static la_ssize_t write_member(struct archive *archive, void *data, const void *block, size_t size)
{
    const struct pack_writer *writer = data;
    const size_t room = libdeflate_gzip_compress_bound(writer->compressor, size);
    g_autofree char *member = g_malloc(room);
    const size_t length = libdeflate_gzip_compress(writer->compressor, block, size, member, room);
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(writer->descriptor, member + done, length - done);
        if (written < 0) {
            archive_set_error(archive, errno, "%s", g_strerror(errno));
            return -1;
        }
        done += (size_t)written;
    }
    return (la_ssize_t)size;
}

static bool write_failed(const struct pack_writer *writer, GError **error)
{
    const int code = archive_errno(writer->archive);
    return fail(error, "cannot write %s: %s", writer->file,
                code > 0 ? g_strerror(code) : archive_error_string(writer->archive));
}

struct pack_writer *pack_writer_open(const char *file, GError **error)
{
    if (g_file_test(file, G_FILE_TEST_EXISTS) && !g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
        fail(error, "cannot write %s: it is not a plain file", file);
        return NULL;
    }
    g_autofree char *temporary = g_strconcat(file, ".XXXXXX", NULL);
    const int descriptor = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, FILE_MODE);
    if (descriptor < 0) {
        fail(error, "cannot write %s: %s", file, g_strerror(errno));
        return NULL;
    }
    AUTO(pack_writer) writer = g_new(struct pack_writer, 1);
    *writer = (struct pack_writer){file, g_steal_pointer(&temporary), descriptor, archive_write_new(),
                                   libdeflate_alloc_compressor(COMPRESSION_LEVEL)};
    if (!remove_at_end(writer->temporary, error))
        return NULL;
    archive_write_set_format_gnutar(writer->archive);
    archive_write_set_bytes_per_block(writer->archive, MEMBER_BYTES);
    archive_write_set_bytes_in_last_block(writer->archive, 1);
    if (archive_write_open(writer->archive, writer, NULL, write_member, NULL) != ARCHIVE_OK) {
        write_failed(writer, error);
        return NULL;
    }
    return g_steal_pointer(&writer);
}

static bool too_large(const struct pack_writer *writer, GError **error)
{
    return fail(error, "%s would be over the limits of a pack (%s unpacked, %s files): pack fewer runs", writer->file,
                format_bytes((double)PACK_MAX_BYTES), format_count(PACK_MAX_FILES));
}

/* With no owner and a fixed time, the same runs give the same pack. */
static bool put_header(struct pack_writer *writer, const char *name, int64_t size, GError **error)
{
    enum { YEAR_2000 = 946684800 };
    if (++writer->files > PACK_MAX_FILES || size > PACK_MAX_BYTES - archive_filter_bytes(writer->archive, 0))
        return too_large(writer, error);
    g_autofree char *path = g_build_filename(PACK_FOLDER, name, NULL);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | ENTRY_MODE);
    archive_entry_set_mtime(entry, YEAR_2000, 0);
    archive_entry_set_size(entry, size);
    const int status = archive_write_header(writer->archive, entry);
    archive_entry_free(entry);
    return status >= ARCHIVE_WARN || write_failed(writer, error);
}

static bool put_data(struct pack_writer *writer, const void *bytes, size_t size, GError **error)
{
    return size == 0 || archive_write_data(writer->archive, bytes, size) >= 0 || write_failed(writer, error);
}

bool pack_put_bytes(struct pack_writer *writer, const char *name, const void *bytes, size_t size, GError **error)
{
    return put_header(writer, name, (int64_t)size, error) && put_data(writer, bytes, size, error);
}

/* A running job's file may grow meanwhile: what it had at first is taken. */
static bool put_open_file(struct pack_writer *writer, const char *name, int file, GError **error)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(error, "cannot pack %s: it is not a plain file", intern(name));
    if (!put_header(writer, name, status.st_size, error))
        return false;
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    for (ssize_t left = status.st_size, size = 1; left > 0 && size > 0; left -= size) {
        size = read(file, block, (size_t)MIN(left, BLOCK_BYTES));
        if (size < 0)
            return fail(error, "cannot read %s: %s", intern(name), g_strerror(errno));
        if (!put_data(writer, block, (size_t)size, error))
            return false;
    }
    return true;
}

bool pack_put_file(struct pack_writer *writer, const char *name, const char *source, GError **error)
{
    /* A link in a trace could put any of the user's files into a pack that is then sent away. */
    const int file = open(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return fail(error, "cannot pack %s: %s", intern(source), errno == ELOOP ? "it is a link" : g_strerror(errno));
    const bool done = put_open_file(writer, name, file, error);
    close(file);
    return done;
}

bool pack_writer_finish(struct pack_writer *writer, int64_t *packed_bytes, GError **error)
{
    if (archive_write_close(writer->archive) != ARCHIVE_OK)
        return write_failed(writer, error);
    *packed_bytes = lseek(writer->descriptor, 0, SEEK_END);
    if (archive_filter_bytes(writer->archive, 0) > pack_size_limit(*packed_bytes))
        return too_large(writer, error);
    if (fsync(writer->descriptor) != 0 || rename(writer->temporary, writer->file) != 0)
        return fail(error, "cannot write %s: %s", writer->file, g_strerror(errno));
    return true;
}

void pack_writer_free(struct pack_writer *writer)
{
    archive_write_free(writer->archive);
    libdeflate_free_compressor(writer->compressor);
    close(writer->descriptor);
    g_free(writer->temporary);
    g_free(writer);
}

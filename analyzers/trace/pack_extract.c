/*
 * Unpacking a pack, which anyone may have made. No name in it is used as a path: only plain files with the names of
 * a trace's files are written, always as RUN/HOST/FILE in a new private folder.
 */
#include "codec.h"
#include "pack/layout.h"
#include "pack/locations.h"
#include "render/text.h"
#include "trace/foreign.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16, KEPT_NAMES = 3, PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };

struct extraction {
    struct archive *archive;
    const char *folder;
    int64_t limit, bytes;
    int files, profiles;
    gzFile source;
    char block[BLOCK_BYTES];
};

/* Through zlib, since libarchive's own gzip filter does not verify the checksum. */
static la_ssize_t read_block(struct archive *archive, void *data, const void **block)
{
    struct extraction *extraction = data;
    *block = extraction->block;
    const int size = gzread(extraction->source, extraction->block, BLOCK_BYTES);
    int code;
    gzerror(extraction->source, &code);
    if (size > 0 || code == Z_OK)
        return size;
    archive_set_error(archive, EIO, "%s",
                      code == Z_ERRNO       ? g_strerror(errno)
                      : code == Z_BUF_ERROR ? "it ends early"
                                            : "it fails gzip's checks");
    return -1;
}

static bool damaged(const struct extraction *extraction, GError **error)
{
    const char *reason = archive_error_string(extraction->archive);
    return fail(error, "it is damaged or cut short (%s)", reason ? intern(reason) : "unreadable");
}

static bool too_large(const struct extraction *extraction, GError **error)
{
    return fail(error, "it is over the size limit: a pack of its size may unpack to %s, and none to more than %s",
                format_bytes((double)extraction->limit), format_bytes((double)PACK_MAX_BYTES));
}

static bool charge(struct extraction *extraction, struct archive_entry *entry, GError **error)
{
    /* Long names and other extensions of a header take time to unpack too. */
    const int64_t spent = MAX(extraction->bytes, archive_filter_bytes(extraction->archive, 0) - BLOCK_BYTES);
    const int64_t size = archive_entry_size(entry);
    if (++extraction->files > PACK_MAX_FILES)
        return fail(error, "it is over the limit of %s files", format_count(PACK_MAX_FILES));
    if (size < 0 || size > extraction->limit - spent)
        return too_large(extraction, error);
    extraction->bytes = spent + size;
    return true;
}

static bool write_file(struct extraction *extraction, char *const *names, GError **error)
{
    g_autofree char *folder = g_build_filename(extraction->folder, names[0], names[1], NULL);
    g_autofree char *path = g_build_filename(folder, names[2], NULL);
    const int file = g_mkdir_with_parents(folder, PRIVATE_FOLDER) != 0
                         ? -1
                         : open(path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, PRIVATE_FILE);
    if (file < 0 && errno == EEXIST)
        return fail(error, "it holds %s twice", intern(names[2]));
    if (file < 0)
        return fail(error, "cannot write %s: %s", intern(path), g_strerror(errno));
    const bool copied = archive_read_data_into_fd(extraction->archive, file) == ARCHIVE_OK;
    close(file);
    const int code = archive_errno(extraction->archive);
    if (!copied && (code == ENOSPC || code == EDQUOT))
        return fail(error, "%s is full: set TMPDIR to a larger folder", extraction->folder);
    return copied || damaged(extraction, error);
}

static bool read_sites(struct extraction *extraction, int64_t size, GError **error)
{
    if (size > PACK_MAX_SITES_BYTES)
        return fail(error, "its " PACK_SITES_FILE " is over the size limit of %s", format_bytes(PACK_MAX_SITES_BYTES));
    g_autofree char *text = g_malloc((size_t)size);
    if (archive_read_data(extraction->archive, text, (size_t)size) != size)
        return damaged(extraction, error);
    return locations_read(text, (size_t)size, error);
}

static bool is_trace_file(const char *name)
{
    return same_text(name, FT_METADATA_FILE) || g_str_has_suffix(name, FT_PROFILE_SUFFIX) ||
           g_str_has_suffix(name, FT_OPERATIONS_SUFFIX);
}

static bool extract_entry(struct extraction *extraction, struct archive_entry *entry, GError **error)
{
    const char *path = archive_entry_pathname(entry);
    if (!charge(extraction, entry, error))
        return false;
    if (!path || !*path || strlen(path) > PATH_MAX)
        return fail(error, "it holds a file with no usable name");
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    if (*path == '/' || g_strv_contains((const char *const *)names, ".."))
        return fail(error, "its file %s points outside the pack", intern(path));
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return true;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
        return fail(error, "its file %s is a link or a device, which no pack holds", intern(path));

    const guint count = g_strv_length(names);
    const char *name = names[count - 1];
    if (same_text(name, PACK_SITES_FILE))
        return read_sites(extraction, archive_entry_size(entry), error);
    /* A Mac adds a ._NAME beside each file that it archives. */
    if (count < KEPT_NAMES || !is_trace_file(name) || *name == '.')
        return true;
    extraction->profiles += g_str_has_suffix(name, FT_PROFILE_SUFFIX);
    return write_file(extraction, names + count - KEPT_NAMES, error);
}

/* libarchive is content with an archive that stops between two files, and the last checksum lies past tar's end. */
static bool read_ending(struct extraction *extraction, GError **error)
{
    if (archive_filter_bytes(extraction->archive, 0) == archive_read_header_position(extraction->archive))
        return fail(error, "it is damaged or cut short (it ends early)");
    const void *block;
    for (la_ssize_t size; (size = read_block(extraction->archive, extraction, &block)) != 0;) {
        if (size < 0)
            return damaged(extraction, error);
        if (gztell(extraction->source) > extraction->limit)
            return too_large(extraction, error);
    }
    return true;
}

static bool extract_all(struct extraction *extraction, GError **error)
{
    struct archive_entry *entry;
    for (int status; (status = archive_read_next_header(extraction->archive, &entry)) != ARCHIVE_EOF;) {
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return damaged(extraction, error);
        if (!extract_entry(extraction, entry, error))
            return false;
    }
    return read_ending(extraction, error) && (extraction->profiles > 0 || fail(error, "it holds no fabtrace run"));
}

static bool open_and_extract(struct extraction *extraction, const char *file, GError **error)
{
    archive_read_support_filter_gzip(extraction->archive); /* for one that was compressed again on its way */
    archive_read_support_format_tar(extraction->archive);
    const bool opened = archive_read_open(extraction->archive, extraction, NULL, read_block, NULL) == ARCHIVE_OK;
    int code;
    gzerror(extraction->source, &code);
    if (!opened && code == Z_OK)
        return fail(error, "%s is not a pack, which is a .tar.gz (%s)", file,
                    archive_error_string(extraction->archive));
    const bool done = opened ? extract_all(extraction, error) : damaged(extraction, error);
    g_prefix_error(error, "cannot read the pack %s: ", file);
    return done;
}

bool pack_extract(const char *file, const char *folder, GError **error)
{
    struct stat status;
    const bool exists = stat(file, &status) == 0;
    if (exists && status.st_size == 0)
        return fail(error, "%s is empty, not a pack", file);
    gzFile source = exists ? gzopen(file, "rbe") : NULL;
    if (!source)
        return fail(error, "cannot read %s: %s", file, g_strerror(errno));

    struct extraction extraction = {archive_read_new(), folder, pack_size_limit(status.st_size), .source = source};
    const bool done = open_and_extract(&extraction, file, error);
    archive_read_free(extraction.archive);
    gzclose(source);
    return done;
}

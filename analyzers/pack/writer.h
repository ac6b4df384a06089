/* A .tar.gz being written. It takes the place of the file only when it is complete, and is removed otherwise. */
#ifndef PACK_WRITER_H
#define PACK_WRITER_H

#include "trace/support.h"

struct pack_writer;

struct pack_writer *pack_writer_open(const char *file, GError **error);

/* `name` is a path under the pack's folder. */
bool pack_put_bytes(struct pack_writer *writer, const char *name, const void *bytes, size_t size, GError **error);
bool pack_put_file(struct pack_writer *writer, const char *name, const char *source, GError **error);

bool pack_writer_finish(struct pack_writer *writer, int64_t *packed_bytes, GError **error);

void pack_writer_free(struct pack_writer *writer);
DEFINE_AUTO(pack_writer)

#endif

/*
 * A pack is a .tar.gz of one folder:
 *
 *     fabtrace-pack/sites.jsonl          each call site and stack frame, resolved
 *     fabtrace-pack/RUN/why.txt          for people; never read back
 *     fabtrace-pack/RUN/HOST/...         the trace's files
 */
#ifndef PACK_LAYOUT_H
#define PACK_LAYOUT_H

#include "trace/support.h"

#define PACK_FOLDER "fabtrace-pack"
#define PACK_SITES_FILE "sites.jsonl"
#define PACK_WHY_FILE "why.txt"

enum { PACK_MAX_FILES = 200000, PACK_MAX_SITES_BYTES = 64 << 20, PACK_MAX_EXPANSION = 200 };
#define PACK_MAX_BYTES (INT64_C(8) << 30)
#define PACK_ALWAYS_ALLOWED_BYTES (INT64_C(128) << 20)

/* What a pack of this size may hold. Traces shrink far less than a file that was made to fill a disk. */
static inline int64_t pack_size_limit(int64_t packed_bytes)
{
    return MIN(PACK_ALWAYS_ALLOWED_BYTES + MIN(packed_bytes, PACK_MAX_BYTES) * PACK_MAX_EXPANSION, PACK_MAX_BYTES);
}

#endif

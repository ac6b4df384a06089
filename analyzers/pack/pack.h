/* Making a pack. */
#ifndef PACK_H
#define PACK_H

#include "trace/support.h"

struct packed {
    GPtrArray *runs;     /* their ids in the pack */
    GPtrArray *warnings; /* sentences */
    int64_t bytes;
};

void packed_free(struct packed *packed);
DEFINE_AUTO(packed)

/* Packs all the runs in `trace`. */
struct packed *pack_create(const char *trace, const char *file, bool anonymise, GError **error);

#endif

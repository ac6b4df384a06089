/* Listening to libfabric's log, without changing what FI_LOG_LEVEL prints. */
#ifndef FT_OFI_LOG_H
#define FT_OFI_LOG_H

#include "layers/libfabric/object.h"

enum { OFI_KEPT_LINES = 4, OFI_LINE_SIZE = 200 };

/* One fi_getinfo in progress, with the last lines of the provider that is being asked. */
struct ofi_discovery {
    uint64_t flags;
    bool layered; /* a utility provider is asking for one to sit on */
    char provider[OFI_NAME_SIZE];
    unsigned line_count;
    char lines[OFI_KEPT_LINES][OFI_LINE_SIZE];
};

/* This thread's, or NULL. */
FT_SHARED FT_THREAD_LOCAL struct ofi_discovery *ofi_discovery;

#endif

/* What became of each dat.conf entry that a process tried to open. */
#ifndef WHY_DAPL_H
#define WHY_DAPL_H

#include "why/host.h"

/* Of several failures, the first in this order says most about why DAPL is not working. */
enum dapl_outcome {
    DAPL_PROXY_NOT_RUNNING,
    DAPL_PROXY_REFUSED,
    DAPL_SCIF_FAILED,
    DAPL_NO_REGISTRY,
    DAPL_NO_ADDRESS,
    DAPL_DEVICE_FAILED,
    DAPL_PORT_DOWN,
    DAPL_NO_SUCH_PROVIDER,
    DAPL_WRONG_VARIANT,
    DAPL_LIBRARY_MISSING,
    DAPL_DEVICE_ABSENT,
    DAPL_OPENED,
};

struct dapl_attempt {
    const struct call *call;
    const struct call *underneath;           /* the SCIF, verbs or rdmacm call that failed inside it, or NULL */
    const char *provider, *library, *device; /* the last two are NULL if dat.conf has no such entry */
    enum dapl_outcome outcome;
    const char *reason; /* a clause */
};

/* In the order tried. A call that never returned is left out. */
GArray *dapl_attempts(const struct process *process);

/* The path of dat.conf, or "dat.conf" if it is not known. */
const char *dapl_registry(const struct process *process);

/* The library that the loader could not find or load for an attempt, which may be a dependency of its own; or NULL. */
const struct load_failure *dapl_load_failure(const struct process *process, const struct dapl_attempt *attempt);

#endif

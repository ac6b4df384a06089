#ifndef NOT_BUILT_H
#define NOT_BUILT_H

#include "why/layers/libfabric.h"

/* The provider that the process needed, or that was asked for, and that its libfabric lacks; or NULL. */
const char *unbuilt_provider(const struct survey *survey);

#endif

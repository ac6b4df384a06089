/* Interned ops, modules and sites. Private to trace/. */
#ifndef OBJECTS_H
#define OBJECTS_H

#include "trace/support.h"

/* The one copy, in `*table`, of a struct whose first two words identify it and have no padding. Thread-safe. */
const void *intern_object(GHashTable **table, const void *wanted, size_t size);

#endif

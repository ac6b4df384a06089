/* The resolved sites that a pack carries, so that it reads the same without the binaries. One JSON object a line. */
#ifndef PACK_LOCATIONS_H
#define PACK_LOCATIONS_H

#include "pack/anonymiser.h"

/* Appends each site of the run that is not yet in the set `seen`. */
void locations_collect(const struct run *run, GHashTable *seen, GPtrArray *sites);

/* `anonymiser` may be NULL. */
GString *locations_write(const GPtrArray *sites, struct anonymiser *anonymiser);

/* Hands each to site_set_location(). */
bool locations_read(const char *text, size_t size, GError **error);

#endif

/* dat.conf, which libdat2 reads but never shows. */
#ifndef FT_DAPL_REGISTRY_H
#define FT_DAPL_REGISTRY_H

#include "record/details.h"

enum { FT_DAPL_FIELD_SIZE = 256 };

struct ft_dapl_entry {
    unsigned line;
    char name[FT_DAPL_FIELD_SIZE], api[FT_DAPL_FIELD_SIZE], threads[FT_DAPL_FIELD_SIZE];
    char is_default[FT_DAPL_FIELD_SIZE], library[FT_DAPL_FIELD_SIZE];
    char device[FT_DAPL_FIELD_SIZE], port[FT_DAPL_FIELD_SIZE];
};

/*
 * Finds the entry called `name`, preferring one for this `api` ("u2.0") and thread safety, as libdat2 demands. Records
 * the `dapl` / `registry` fact, with all the names if there is no such entry. Keeps errno.
 */
bool ft_dapl_find_entry(const char *name, const char *api, const char *threads, struct ft_dapl_entry *found);

#endif

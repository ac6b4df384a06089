/* Merging entries that say the same. Private to why/. */
#ifndef WHY_MERGE_H
#define WHY_MERGE_H

#include "why/why.h"

enum { IDENTITY_WORDS = 10 };

/* Numbers and interned pointers. */
struct identity {
    uintptr_t words[IDENTITY_WORDS];
};

/* The entry of `list` with this identity. If there is none, a copy of `entry` is added, and `*is_new` set. */
void *why_merge(struct why *why, GPtrArray *list, struct identity identity, const void *entry, size_t size,
                bool *is_new);

/* Adds `process` to an entry's `ranks`, and the entry to that list of the process's share. */
void why_join(const struct process *process, struct ranks *ranks, GPtrArray *list, void *entry);

#endif

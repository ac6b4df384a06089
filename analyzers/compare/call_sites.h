/* Matching the call sites of two builds. */
#ifndef CALL_SITES_H
#define CALL_SITES_H

#include "compare/account.h"

/*
 * The program's communication by call site. A site is known by its operation and function, which a rebuild leaves as
 * they are: "MPI_Send in exchange". Where a function makes the same call in several places, and in as many on both
 * sides, they are told apart by their order: "MPI_Send in exchange #2".
 */
struct call_sites;

struct call_sites *call_sites_match(const struct sides *sides);
void call_sites_free(struct call_sites *sites);
DEFINE_AUTO(call_sites)

/* Takes the struct call_sites as its data. */
series_namer name_by_call_site;

/* The function that made the call, or else its binary. */
const char *series_caller(const struct series *series);

#endif

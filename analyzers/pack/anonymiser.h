/*
 * Replaces what identifies a site, a person or a program, the same way wherever it turns up. It first learns the
 * names of all runs, and then rewrites their events. Results are interned.
 */
#ifndef PACK_ANONYMISER_H
#define PACK_ANONYMISER_H

#include "codec.h"
#include "pack/addresses.h"
#include "pack/names.h"
#include "trace/model.h"

struct anonymiser {
    struct names *names;
    struct names *odd_paths; /* those with a space or the like, whose end cannot be seen in a sentence */
    struct address_key key;
    GHashTable *learnt;                     /* the set of details that were searched for names */
    GHashTable *rewritten[NAME_KIND_COUNT]; /* anonymise_text()'s results */
    GHashTable *hashes;                     /* the numbers that stand in for them */
};

struct anonymiser *anonymiser_new(void);
void anonymiser_free(struct anonymiser *anonymiser);
DEFINE_AUTO(anonymiser)

void anonymiser_learn_run(struct anonymiser *anonymiser, const struct run *run);
void anonymiser_learn_sites(struct anonymiser *anonymiser, const GPtrArray *sites);

/* Replaces whatever has the shape of a path, address or domain, and the names of kinds up to `last_kind`. */
const char *anonymise_text(struct anonymiser *anonymiser, const char *text, enum name_kind last_kind);
const char *anonymise_path(struct anonymiser *anonymiser, const char *path);
const char *anonymise_host(struct anonymiser *anonymiser, const char *host);
const char *anonymise_job(struct anonymiser *anonymiser, const char *job);

void anonymise_record(struct anonymiser *anonymiser, struct ft_record *record);
struct location anonymise_location(struct anonymiser *anonymiser, const struct site *site);
const char *anonymise_run_id(struct anonymiser *anonymiser, const struct run *run);

/* The characters at which a path in a sentence ends. */
#define PATH_ENDS " \t\n:,;\"'`()<>[]=|"

#endif

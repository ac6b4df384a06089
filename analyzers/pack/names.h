/* The private names of some runs, and their stand-ins: host1, user1, function7. Strings are interned. */
#ifndef PACK_NAMES_H
#define PACK_NAMES_H

#include "trace/support.h"

/* X(constant, stem of the stand-ins) */
#define NAME_KINDS(X)     \
    X(HOST, "host")       \
    X(DOMAIN, "domain")   \
    X(USER, "user")       \
    X(JOB, "job")         \
    X(PROGRAM, "program") \
    X(FILE, "name")       \
    X(SYMBOL, "function")

#define NAME_KIND_CONSTANT(constant, stem) NAME_##constant,
enum name_kind { NAME_KINDS(NAME_KIND_CONSTANT) NAME_KIND_COUNT };
#undef NAME_KIND_CONSTANT

struct names;

struct names *names_new(void);
void names_free(struct names *names);

/* The stand-in of a name, made on first use. A name has one, whatever kinds it is of. */
const char *names_alias(struct names *names, enum name_kind kind, const char *name);

/* Has names_match() look for `text`, unless it is too short or too common to be told from ordinary words. */
void names_watch(struct names *names, enum name_kind kind, const char *text, const char *alias);

/* The length of the longest watched name, of a kind up to `last_kind`, that starts at `at` in `text`; or 0. */
size_t names_match(const struct names *names, enum name_kind last_kind, const char *text, const char *at,
                   const char **alias);

/* A regular expression that is compiled on first use. */
struct pattern {
    const char *source;
    GRegex *compiled;
};

const GRegex *pattern_regex(struct pattern *pattern);
bool pattern_matches(struct pattern *pattern, const char *text);

/* Words that say nothing about anybody, and that a diagnosis may need. */
bool is_common_word(const char *word);

/* The same for a part of a path: "lib64", "openmpi-4.1.4", "libfabric.so.1". */
bool is_public_file(const char *name);

/* The same for a function: "main", "fi_tsend". */
bool is_public_symbol(const char *name);

#endif

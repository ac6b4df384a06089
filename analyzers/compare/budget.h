/* A budget: absolute limits and the expected fabric, from an INI file. docs/ci.md describes it. */
#ifndef BUDGET_H
#define BUDGET_H

#include "compare/gate.h"

enum { MAX_BUDGET_BYTES = 1 << 20, ANY_SIZE = -1 };

/* Which series a section is about: [fi_tsend completion 8B in exchange]. */
struct selector {
    const char *text;      /* the heading, without its brackets */
    const char *operation; /* NULL in [run] */
    const char *function;  /* or NULL */
    int size_class;        /* or ANY_SIZE */
    bool completion;
};

#define BUDGET_WALL "wall"

struct budget_limit {
    struct selector selector;
    const char *key;      /* a measure's name; in [run], a phase or BUDGET_WALL */
    enum measure measure; /* in [run], the total */
    double amount;
    int line;
};

struct budget {
    const char *file;
    unsigned fabrics; /* FABRIC_BITs, or 0 */
    GArray *limits;   /* struct budget_limit */
};

/* Errors start with "FILE:LINE: ". */
struct budget *budget_read(const char *file, GError **error);
struct budget *budget_parse(const char *file, const char *text, size_t size, GError **error);
void budget_free(struct budget *budget);
DEFINE_AUTO(budget)

/* Fails if a limit matches nothing in the candidate. */
bool gate_check_budget(struct gate *gate, const struct budget *budget, GError **error);

#endif

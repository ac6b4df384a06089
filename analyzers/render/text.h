/* Text for people: units, wrapping, tables and emphasis. Strings returned are interned. */
#ifndef TEXT_H
#define TEXT_H

#include "trace/model.h"

const char *format_duration(double ns);                      /* "840 ns", "12.3 us", "1.20 ms", "312 s" */
const char *format_bytes(double bytes);                      /* "8 B", "64 KiB", "1.5 GiB" */
const char *format_count(uint64_t count);                    /* "1,234,567" */
const char *format_plural(uint64_t count, const char *noun); /* "1 rank", "2 ranks" */
const char *format_size_class(int size_class);               /* "0 B", "5-8 B", "513 B-1 KiB"; "any" for -1 */
const char *format_date(uint64_t epoch_ns);                  /* ISO 8601, UTC */

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_GOOD, STYLE_WARNING, STYLE_ERROR };

struct page {
    GString *text;
    int width;
    bool colour;
};

/* A page for the descriptor: as wide as its terminal or COLUMNS, and in colour on a terminal unless NO_COLOR is set. */
struct page *page_new(int descriptor);
void page_free(struct page *page);
DEFINE_AUTO(page)

/* A paragraph wrapped to the width: its first line starts at column `indent`, the others two further in. */
G_GNUC_PRINTF(4, 5) void page_line(struct page *page, int indent, enum style style, const char *format, ...);

/* An empty line, unless the page is empty or ends in one. */
void page_gap(struct page *page);

/* The line that names the run, and the notes on what its trace lacks. */
void page_run_heading(struct page *page, const struct run *run);

struct table;

/*
 * One letter of `layout` a column: `l` left, `r` right, `w` left and wrapped if the table is too wide, `c` left and
 * cut in the middle if so. Upper case `L` and `R` columns are left out, last first, before anything is wrapped or cut.
 */
struct table *table_new(const char *layout);

/* Each takes one string a column. */
void table_header(struct table *table, ...);
void table_row(struct table *table, ...);

/* Adds the table to the page and frees it. */
void page_table(struct page *page, int indent, struct table *table);

#endif

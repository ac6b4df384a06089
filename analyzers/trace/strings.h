/* Interned text, and the `key=value` lines of details. Thread-safe. Results live as long as the program. */
#ifndef STRINGS_H
#define STRINGS_H

#include "trace/support.h"

/* The one copy of `text`, made valid UTF-8 with every control character replaced, so that it is safe to print. */
const char *intern(const char *text);
G_GNUC_PRINTF(1, 2) const char *intern_printf(const char *format, ...);
G_GNUC_PRINTF(1, 0) const char *intern_vprintf(const char *format, va_list arguments);

/* The same, but newlines stay. */
const char *intern_lines(const char *text);

/* Appends what intern() would give, for text that is used once and not worth keeping. */
void append_printable(GString *printable, const char *text);

static inline bool same_text(const char *a, const char *b)
{
    return a == b || g_strcmp0(a, b) == 0;
}

/* The value of the first line with `key`, interned, or NULL. `details` may be NULL. */
const char *detail(const char *details, const char *key);

/* Steps through the values of a repeated key; `*details` moves on. */
const char *detail_next(const char **details, const char *key);

/* A decimal or 0x number, or `absent`. */
int64_t detail_number(const char *details, const char *key, int64_t absent);

/* Whether the first line with `key` has exactly this value. */
bool detail_is(const char *details, const char *key, const char *value);

#endif

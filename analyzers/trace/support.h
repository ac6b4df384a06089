/* The few additions to GLib that all analyzers use. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names being declared. */

/* FOR_EACH(const struct fact, fact, array) { fact->... }, over a GArray of structs. `array` may be NULL. */
#define FOR_EACH(type, item, array)                                   \
    for (type *item = (array) ? (type *)(void *)(array)->data : NULL; \
         item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* The same over a GPtrArray that holds no NULL. */
#define FOR_EACH_POINTER(type, item, array)                                     \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (type * item; item##_index < (array)->len && (item = (array)->pdata[item##_index]); item##_index++)

/* AUTO(run) run = ...; frees a `struct run *` with run_free() when it goes out of scope. */
#define DEFINE_AUTO(name)                                    \
    static inline void name##_cleanup(struct name **pointer) \
    {                                                        \
        if (*pointer)                                        \
            name##_free(*pointer);                           \
    }
#define AUTO(name) __attribute__((cleanup(name##_cleanup))) struct name *

/* NOLINTEND(bugprone-macro-parentheses) */

/* Negative, zero or positive, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sets `error` to a sentence for the user, and returns false. */
G_GNUC_PRINTF(2, 3) bool fail(GError **error, const char *format, ...);

#endif

/* The `key=value` lines that describe a call, a fact or a channel. */
#ifndef FT_DETAILS_H
#define FT_DETAILS_H

#include "core/compiler.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

enum { FT_DETAILS_SIZE = 2048 };

struct ft_details {
    size_t length;
    char text[FT_DETAILS_SIZE];
};

FT_INLINE void ft_details_clear(struct ft_details *details)
{
    details->length = 0;
    details->text[0] = '\0';
}

/* Adds a line; a key may repeat. The value's newlines become spaces, and what does not fit is cut. Keeps errno. */
FT_PRINTF(3, 4) void ft_detail(struct ft_details *details, const char *key, const char *format, ...);
FT_PRINTF(3, 0) void ft_vdetail(struct ft_details *details, const char *key, const char *format, va_list arguments);

/* Adds a line unless `value` is NULL. */
void ft_detail_text(struct ft_details *details, const char *key, const char *value);

#endif

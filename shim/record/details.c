#include "record/details.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void ft_vdetail(struct ft_details *details, const char *key, const char *format, va_list arguments)
{
    FT_KEEP_ERRNO;
    const char *const limit = details->text + sizeof details->text;
    char *at = details->text + details->length;
    if (at + strlen(key) + sizeof "\n=" >= limit)
        return;
    if (details->length)
        *at++ = '\n';
    at = stpcpy(at, key);
    *at++ = '=';

    if (vsnprintf(at, (size_t)(limit - at), format, arguments) < 0)
        *at = '\0';
    for (; *at; at++) {
        if (*at == '\n')
            *at = ' ';
    }
    details->length = (size_t)(at - details->text);
}

void ft_detail(struct ft_details *details, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ft_vdetail(details, key, format, arguments);
    va_end(arguments);
}

void ft_detail_text(struct ft_details *details, const char *key, const char *value)
{
    if (value)
        ft_detail(details, key, "%s", value);
}

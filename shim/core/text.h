/* Small questions about text. None allocates or changes errno. */
#ifndef FT_TEXT_H
#define FT_TEXT_H

#include <stdbool.h>
#include <string.h>

static inline const char *ft_or_empty(const char *text)
{
    return text ? text : "";
}

static inline bool ft_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *ft_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif

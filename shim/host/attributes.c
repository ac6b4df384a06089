/* Small helpers for the text in sysfs and procfs. */
#include "core/files.h"
#include "host/parts.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void ft_detail_file(struct ft_details *details, const char *key, const char *folder, const char *file)
{
    char text[FT_ATTRIBUTE_SIZE];
    if (ft_read_file(text, sizeof text, "%s/%s", folder, file) > 0)
        ft_detail_text(details, key, text);
}

const char *ft_link_target(char name[static FT_ATTRIBUTE_SIZE], const char *folder, const char *link)
{
    char path[FT_SHORT_PATH_SIZE];
    char target[FT_SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, link);
    const ssize_t length = readlink(path, target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    snprintf(name, FT_ATTRIBUTE_SIZE, "%s", ft_base_name(target));
    return name;
}

int64_t ft_number_after(const char *text, const char *key, int base)
{
    const char *found = strstr(text, key);
    return found ? (int64_t)strtoull(found + strlen(key), NULL, base) : -1;
}

void ft_list_add(struct ft_list *list, const char *format, ...)
{
    char item[FT_ATTRIBUTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    const size_t used = strlen(list->text);
    if (used + strlen(",") + strlen(item) < sizeof list->text)
        snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? "," : "", item);
}

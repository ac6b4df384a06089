#include "layers/dapl/registry.h"

#include "core/files.h"
#include "record/facts.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REGISTRY_BYTES = 256 * 1024 };

static const char blanks[] = " \t\r";

/* The next word, or what stands between the next pair of quotes. False at the end of the line or at a comment. */
static bool read_field(const char **line, char field[FT_DAPL_FIELD_SIZE])
{
    const char *start = *line + strspn(*line, blanks);
    if (!*start || *start == '#')
        return false;
    const bool quoted = *start == '"';
    start += quoted;
    const size_t length = strcspn(start, quoted ? "\"" : blanks);
    snprintf(field, FT_DAPL_FIELD_SIZE, "%.*s", (int)length, start);
    *line = start + length + (quoted && start[length]);
    return true;
}

/* ofa-v2-ib0 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "ib0 0" "" */
static bool read_entry(const char *line, struct ft_dapl_entry *entry)
{
    char version[FT_DAPL_FIELD_SIZE], parameters[FT_DAPL_FIELD_SIZE];
    char *const fields[] = {entry->name,    entry->api, entry->threads, entry->is_default,
                            entry->library, version,    parameters};
    for (size_t i = 0; i < FT_COUNT(fields); i++)
        if (!read_field(&line, fields[i]))
            return false;
    const char *rest = parameters;
    entry->device[0] = entry->port[0] = '\0';
    if (read_field(&rest, entry->device))
        read_field(&rest, entry->port);
    return true;
}

/* Which of the usual places libdat2 looks in is settled when it is built; /etc/dat.conf is every build's last. */
static ssize_t read_registry(char *text, const char **path)
{
    static const char *const usual[] = {"/etc/rdma/dat.conf", "/etc/ofed/dat.conf", "/etc/dat.conf"};
    if ((*path = getenv("DAT_OVERRIDE")))
        return ft_read_file(text, MAX_REGISTRY_BYTES, "%s", *path);
    ssize_t size = -ENOENT;
    for (size_t i = 0; i < FT_COUNT(usual) && size < 0; i++)
        size = ft_read_file(text, MAX_REGISTRY_BYTES, "%s", *path = usual[i]);
    return size;
}

bool ft_dapl_find_entry(const char *name, const char *api, const char *threads, struct ft_dapl_entry *found)
{
    FT_KEEP_ERRNO;
    char *text = malloc(MAX_REGISTRY_BYTES);
    if (!text)
        return false;
    const char *path;
    const ssize_t size = read_registry(text, &path);
    struct ft_details registry, names;
    ft_details_clear(&registry);
    ft_details_clear(&names);
    ft_detail_text(&registry, "path", path);
    if (size < 0)
        ft_detail_text(&registry, "error", ft_errno_name((int)-size));

    bool named = false, suits = false;
    struct ft_dapl_entry entry = {0};
    for (char *rest = size < 0 ? NULL : text, *line; !suits && (line = strsep(&rest, "\n"));) {
        entry.line++;
        if (!read_entry(line, &entry))
            continue;
        ft_detail_text(&names, "name", entry.name);
        if (strcmp(entry.name, name) != 0)
            continue;
        suits = !strcmp(entry.api, api) && !strcmp(entry.threads, threads);
        if (suits || !named)
            *found = entry;
        named = true;
    }
    ft_fact("dapl", "registry", &registry);
    if (!named)
        ft_fact("dapl", "entries", &names);
    free(text);
    return named;
}

/*
 * The settings in the parameter files of Open MPI, UCX and libfabric, with their lines. Each library's files are read
 * from the weakest to the strongest, where that library looks for them and by its syntax.
 */
#include "core/files.h"
#include "core/recorder.h"
#include "core/symbols.h"
#include "host/parts.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 256 * 1024 };

#define BLANKS " \t\f\v"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct reader {
    void (*read_line)(struct reader *reader, char *line);
    const char *prefix; /* turns a parameter's name into its variable's */
    bool overrides;     /* the file wins over the environment */

    const char *path;
    int line;
    bool skipping; /* inside a block comment, or a section for some other CPU */
};

static void record(const struct reader *reader, const char *name, const char *value)
{
    char variable[FT_ATTRIBUTE_SIZE];
    snprintf(variable, sizeof variable, "%s%s", reader->prefix, name);
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "origin", reader->path);
    ft_detail(&details, "line", "%d", reader->line);
    if (reader->overrides)
        ft_detail_text(&details, "overrides", "1");
    ft_record_setting(variable, value, &details);
}

static char *trim(char *text, const char *unwanted)
{
    text += strspn(text, unwanted);
    size_t length = strlen(text);
    while (length > 0 && strchr(unwanted, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static void read_assignment(struct reader *reader, char *line, const char *separators)
{
    char *name = line + strspn(line, BLANKS);
    char *name_end = name + strspn(name, NAME_CHARACTERS);
    char *separator = name_end + strspn(name_end, BLANKS);
    if (name_end == name || !*separator || !strchr(separators, *separator))
        return;
    *name_end = '\0';
    record(reader, name, trim(separator + 1, BLANKS));
}

/* A line of a --tune file: `--mca NAME VALUE`, any number of times. */
static void read_options(struct reader *reader, char *line)
{
    char *rest;
    for (char *word = strtok_r(line, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        if (strcmp(word + strspn(word, "-"), "mca") != 0)
            continue;
        const char *name = strtok_r(NULL, BLANKS, &rest);
        char *value = strtok_r(NULL, BLANKS, &rest);
        if (!value)
            return;
        record(reader, name, trim(value, "\"'"));
    }
}

static void read_mca_line(struct reader *reader, char *line)
{
    line += strspn(line, BLANKS);
    if (reader->skipping || ft_starts_with(line, "/*")) {
        char *comment_end = strstr(line, "*/");
        reader->skipping = !comment_end;
        if (!comment_end)
            return;
        line = comment_end + strlen("*/");
    }
    if (line[0] == '-')
        read_options(reader, line);
    else
        read_assignment(reader, line, "=");
}

static void read_ucx_line(struct reader *reader, char *line)
{
    for (char *mark = strchr(line, ';'); mark; mark = strchr(mark + 1, ';'))
        if (mark > line && isspace((unsigned char)mark[-1]))
            *mark = '\0';
    line = trim(line, BLANKS "\r");
    if (line[0] == '[')
        reader->skipping = false;
    else if (ft_starts_with(line, "CPU ") || ft_starts_with(line, "DMI "))
        reader->skipping = true;
    else if (!reader->skipping)
        read_assignment(reader, line, "=:");
}

/* libfabric allows no blank before or after the name. */
static void read_libfabric_line(struct reader *reader, char *line)
{
    if (line[strspn(line, NAME_CHARACTERS)] == '=')
        read_assignment(reader, line, "=");
}

/* False if there is no such file. */
FT_PRINTF(2, 3) static bool read_file(struct reader reader, const char *path_format, ...)
{
    char asked[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(asked, sizeof asked, path_format, arguments);
    va_end(arguments);
    struct stat status;
    if (ft_stat(asked, &status) < 0 || !S_ISREG(status.st_mode))
        return false;

    /* A link keeps its name, which is the one that people edit. */
    char *resolved = asked[0] != '/' || strstr(asked, "/../") ? realpath(asked, NULL) : NULL;
    reader.path = resolved ? resolved : asked;
    const size_t size = (status.st_size < LARGEST_FILE ? status.st_size : LARGEST_FILE) + 1;
    char *text = malloc(size);
    if (text && ft_read_file(text, size, "%s", asked) > 0) {
        char *rest = text + (ft_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
        for (reader.line = 1; rest; reader.line++)
            reader.read_line(&reader, strsep(&rest, "\n"));
    }
    free(text);
    free(resolved);
    return true;
}

/* In Open MPI's lists of files the first wins. */
static void read_listed_files(struct reader reader, const char *variable)
{
    const char *list = getenv(variable);
    for (const char *end = list ? list + strlen(list) : NULL; end > list;) {
        const char *start = end;
        while (start > list && !strchr(":,", start[-1]))
            start--;
        read_file(reader, "%.*s", (int)(end - start), start);
        end = start > list ? start - 1 : list;
    }
}

/* Distributions configure their packages with /etc, whatever the library's folder. */
static bool is_packaged(const char *folder)
{
    return ft_starts_with(folder, "/usr/lib") || ft_starts_with(folder, "/lib");
}

/* Open MPI says where its files are only once it has begun to start; until then, look where installations keep them. */
static void find_open_mpi_folder(char folder[static PATH_MAX], const char *library_folder)
{
    enum { SYSCONFDIR = 7 }; /* its place in opal_install_dirs, a struct of strings */
    const char *const *install_folders = ft_lookup_global("opal_install_dirs");
    const char *known =
        install_folders && install_folders[SYSCONFDIR] ? install_folders[SYSCONFDIR] : getenv("OPAL_SYSCONFDIR");
    if (known) {
        snprintf(folder, PATH_MAX, "%s", known);
        return;
    }
    struct stat status;
    snprintf(folder, PATH_MAX, "%s/../etc", library_folder);
    if (ft_stat(folder, &status) < 0 && is_packaged(library_folder))
        snprintf(folder, PATH_MAX, "/etc/openmpi");
}

static void read_open_mpi_files(const char *library_folder)
{
    struct reader reader = {.read_line = read_mca_line, .prefix = "OMPI_MCA_"};
    char folder[PATH_MAX];
    find_open_mpi_folder(folder, library_folder);
    if (getenv("OMPI_MCA_mca_base_param_files")) {
        read_listed_files(reader, "OMPI_MCA_mca_base_param_files");
    } else if (getenv("OMPI_MCA_mca_param_files")) {
        read_listed_files(reader, "OMPI_MCA_mca_param_files");
    } else {
        read_file(reader, "%s/openmpi-mca-params.conf", folder);
        if (getenv("HOME"))
            read_file(reader, "%s/.openmpi/mca-params.conf", getenv("HOME"));
    }
    read_listed_files(reader, "OMPI_MCA_mca_base_param_file_prefix");
    read_listed_files(reader, "OMPI_MCA_mca_base_envar_file_prefix");
    reader.overrides = true;
    read_file(reader, "%s/openmpi-mca-params-override.conf", folder);
}

static void read_ucx_files(const char *library_folder)
{
    const struct reader reader = {.read_line = read_ucx_line, .prefix = ""};
    if (is_packaged(library_folder))
        read_file(reader, "/etc/ucx/ucx.conf");
    else if (!read_file(reader, "%s/../etc/ucx/ucx.conf", library_folder))
        read_file(reader, "%s/../etc/ucx.conf", library_folder);
    if (getenv("HOME"))
        read_file(reader, "%s/ucx.conf", getenv("HOME"));
    if (getenv("UCX_CONFIG_DIR"))
        read_file(reader, "%s/ucx.conf", getenv("UCX_CONFIG_DIR"));
    read_file(reader, "ucx.conf");
}

static void read_libfabric_files(const char *library_folder)
{
    const char *preference = getenv("FI_PREFER_SYSCONFIG");
    const struct reader reader = {
        .read_line = read_libfabric_line,
        .prefix = "",
        .overrides =
            preference && preference[0] && (strchr("1yYtT", preference[0]) || strcasecmp(preference, "on") == 0),
    };
    if (is_packaged(library_folder))
        read_file(reader, "/etc/libfabric.conf");
    else
        read_file(reader, "%s/../etc/libfabric.conf", library_folder);
}

/* Open MPI's files are read twice, since the first time their folder may be a guess. */
static const struct {
    const char *library;
    void (*read_files)(const char *library_folder);
    int readings;
} owners[] = {
    {"libopen-pal", read_open_mpi_files, 2},
    {"libucs", read_ucx_files, 1},
    {"libfabric", read_libfabric_files, 1},
};

static int readings_done[FT_COUNT(owners)];

void ft_record_parameter_files(void)
{
    for (size_t i = 0; i < FT_COUNT(owners); i++) {
        const char *folder = ft_library_folder(owners[i].library);
        if (folder && readings_done[i] < owners[i].readings) {
            readings_done[i]++;
            owners[i].read_files(folder);
        }
    }
}

static void forget_files(void)
{
    memset(readings_done, 0, sizeof readings_done);
}
FT_HOOK(FT_AT_FORK, forget_files);

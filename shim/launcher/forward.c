#include "launcher/forward.h"

#include "core/settings.h"
#include "core/symbols.h"
#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
#define PRELOAD_SEPARATORS ": "

static const struct {
    const char *name;
    enum ft_launcher kind;
} launchers[] = {
    {"mpirun", FT_MPIRUN},   {"mpiexec", FT_MPIRUN}, {"orterun", FT_MPIRUN}, {"oshrun", FT_MPIRUN},
    {"prterun", FT_PRTERUN}, {"prun", FT_PRTERUN},   {"srun", FT_SRUN},
};

/* Absolute: other hosts have neither this working folder nor this LD_LIBRARY_PATH. Set only in a launcher. */
static const char *shim_path;

enum ft_launcher ft_launcher_kind(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    const char *name = path ? ft_base_name(path) : "";
    /* Packagers add a suffix: mpirun.openmpi, mpiexec.hydra, mpirun-mpich. */
    const size_t length = strcspn(name, ".-_");
    for (size_t i = 0; i < FT_COUNT(launchers); i++)
        if (strlen(launchers[i].name) == length && strncmp(name, launchers[i].name, length) == 0)
            return launchers[i].kind;
    return FT_NO_LAUNCHER;
}

char *ft_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

/* Frees `list`. */
static char *append(char *list, char separator, const char *item, size_t length)
{
    char *longer = list ? ft_format("%s%.*s%.*s", list, *list != '\0', &separator, (int)length, item) : NULL;
    free(list);
    return longer;
}

/* Whether `list` has an item NAME or NAME=VALUE. */
static bool lists(const char *list, char separator, const char *name, size_t length)
{
    for (const char *item = list; item; item = strchr(item, separator)) {
        item += *item == separator;
        if (strncmp(item, name, length) == 0 && (!item[length] || item[length] == separator || item[length] == '='))
            return true;
    }
    return false;
}

bool ft_is_forwarding(void)
{
    return shim_path != NULL;
}

char *ft_with_shim(const char *preloads)
{
    const char *name = ft_base_name(shim_path);
    char *list = strdup("");
    bool has_shim = false;
    for (const char *at = preloads; *(at += strspn(at, PRELOAD_SEPARATORS));) {
        const size_t length = strcspn(at, PRELOAD_SEPARATORS);
        const char *slash = memrchr(at, '/', length);
        const char *base = slash ? slash + 1 : at;
        const bool is_shim = (size_t)(at + length - base) == strlen(name) && strncmp(base, name, strlen(name)) == 0;
        list = is_shim ? append(list, ':', shim_path, strlen(shim_path)) : append(list, ':', at, length);
        has_shim |= is_shim;
        at += length;
    }
    if (has_shim || !list)
        return list;
    char *whole = ft_format("%s%s%s", shim_path, *list ? ":" : "", list);
    free(list);
    return whole;
}

bool ft_is_forwarded(const char *entry)
{
    return ft_starts_with(entry, "FABTRACE_") || ft_starts_with(entry, PRELOAD "=");
}

char *ft_with_forwarded(const char *list, char separator)
{
    char *longer = strdup(list);
    for (char **entry = environ; *entry && longer; entry++) {
        const size_t length = strcspn(*entry, "=");
        if (ft_is_forwarded(*entry) && !lists(longer, separator, *entry, length))
            longer = append(longer, separator, *entry, length);
    }
    return longer;
}

char *ft_srun_export(const char *value)
{
    static const char assignment[] = PRELOAD "=";
    const bool exports_all = strncasecmp(value, "ALL", 3) == 0 && (!value[3] || value[3] == ',');
    char *list = strdup("");
    for (const char *at = strcasecmp(value, "NONE") == 0 ? "" : value; *at; at += *at == ',') {
        const size_t length = strcspn(at, ",");
        /* A quoted value may hold commas; it is passed on piece by piece, unchanged. */
        if (ft_starts_with(at, assignment) && !strchr("'\"", at[strlen(assignment)])) {
            char *preloads = strndup(at + strlen(assignment), length - strlen(assignment));
            char *with_shim = preloads ? ft_with_shim(preloads) : NULL;
            char *item = with_shim ? ft_format("%s%s", assignment, with_shim) : NULL;
            list = item ? append(list, ',', item, strlen(item)) : append(list, ',', at, length);
            free(item);
            free(with_shim);
            free(preloads);
        } else {
            list = append(list, ',', at, length);
        }
        at += length;
    }
    if (exports_all || !list)
        return list;

    /* The user has kept their other preloads from the ranks, so only the shim goes. */
    if (!lists(list, ',', PRELOAD, strlen(PRELOAD))) {
        char *item = ft_format("%s%s", assignment, shim_path);
        list = item ? append(list, ',', item, strlen(item)) : list;
        free(item);
    }
    char *whole = list ? ft_with_forwarded(list, ',') : NULL;
    free(list);
    return whole;
}

void ft_set_variable(const char *name, char *value)
{
    if (value)
        setenv(name, value, 1);
    free(value);
}

/* Open MPI 5 forwards the variables that match this list. The user's -x options still win. */
static void forward_through_pmix(void)
{
    static const char patterns[] = "PMIX_MCA_pmdl_ompi_include_envars";
    const char *users = getenv(patterns);
    ft_set_variable(patterns, ft_with_forwarded(users ? users : "OMPI_*", ','));
}

void ft_forward(enum ft_launcher launcher, int argc, char **argv)
{
    const char *loaded = ft_module_path((uintptr_t)&shim_path);
    shim_path = loaded && *loaded != '/' ? realpath(loaded, NULL) : loaded;
    if (!shim_path)
        return;
    /* The loader would split such a path, so the shim was found by its bare name, and has to be again. */
    if (strpbrk(shim_path, PRELOAD_SEPARATORS))
        shim_path = ft_base_name(shim_path);
    const char *preloads = getenv(PRELOAD);
    if (preloads)
        ft_set_variable(PRELOAD, ft_with_shim(preloads));
    /* Absolute: ranks may start in another folder, and must still write to the one that the user will look in. */
    setenv("FABTRACE_DIR", ft_settings()->folder, 1);

    if (launcher == FT_PRTERUN)
        forward_through_pmix();
    /* sbatch --export=NONE leaves this to the job's steps. */
    static const char *const export_variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; launcher == FT_SRUN && i < FT_COUNT(export_variables); i++)
        if (getenv(export_variables[i]))
            ft_set_variable(export_variables[i], ft_srun_export(getenv(export_variables[i])));
    ft_forward_in_options(launcher, argc, argv);
}

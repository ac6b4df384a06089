#include "record/lttng/load.h"

#include "core/files.h"
#include "core/symbols.h"
#include "core/text.h"
#include "record/facts.h"
#include "record/lttng/sink.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TIMEOUT_VARIABLE "LTTNG_UST_REGISTER_TIMEOUT"

static bool note_socket(const char *name, void *found)
{
    *(bool *)found |= ft_starts_with(name, "lttng-ust-sock-");
    return !*(bool *)found;
}

static bool has_socket(const char *parent, const char *name)
{
    char folder[PATH_MAX];
    bool found = false;
    if (parent && snprintf(folder, sizeof folder, "%s%s", parent, name) < (int)sizeof folder)
        ft_list_folder(folder, note_socket, &found);
    return found;
}

/* Where liblttng-ust looks: for root's daemon, and for the user's own. */
static bool daemon_socket_exists(void)
{
    const char *home = getenv("LTTNG_HOME") ? getenv("LTTNG_HOME") : getenv("HOME");
    return has_socket("/var/run", "/lttng") || has_socket(home, "/.lttng") ||
           has_socket(getenv("LTTNG_UST_APP_PATH"), "");
}

/*
 * liblttng-ust waits 3 s for a stuck daemon, unless a variable says otherwise. It sees that variable in a copy of the
 * environment, so that the program never does, and threads that are reading the environment come to no harm.
 */
static void *open_with_short_wait(const char *path)
{
    static char short_wait[] = TIMEOUT_VARIABLE "=100";
    char **const own = environ;
    size_t count = 0;
    while (own && own[count])
        count++;
    /* Never freed, for the sake of those threads. */
    static char **copy;
    if (!getenv(TIMEOUT_VARIABLE) && count && (copy = calloc(count + 2, sizeof *copy))) {
        memcpy(copy, own, count * sizeof *copy);
        copy[count] = short_wait;
        environ = copy;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (copy && environ == copy)
        environ = own;
    return library;
}

const struct ft_provider *ft_lttng_load(void)
{
    const char *shim = ft_module_path((uintptr_t)ft_lttng_load);
    if (!shim || !daemon_socket_exists())
        return NULL;

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" FT_PROVIDER_FILE, (int)(ft_base_name(shim) - shim), shim);
    void *library = open_with_short_wait(path);
    const struct ft_provider *provider = library ? dlsym(library, FT_PROVIDER_SYMBOL) : NULL;
    const char *problem = dlerror();
    if (provider && strcmp(provider->version, FT_VERSION) == 0)
        return provider;
    ft_fact_value("lttng", "unavailable", "%s",
                  provider || !problem ? FT_PROVIDER_FILE " is of another version" : problem);
    return NULL;
}

static bool count_if_listener(const char *thread, void *count)
{
    static const char suffix[] = "-ust";
    char name[NAME_MAX];
    const ssize_t length = ft_read_file(name, sizeof name, "/proc/self/task/%s/comm", thread);
    *(long *)count += length >= (ssize_t)strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0 &&
                      strtol(thread, NULL, 10) != getpid();
    return true;
}

long ft_lttng_threads(void)
{
    long count = 0;
    if (ft_lttng_provider)
        ft_list_folder("/proc/self/task", count_if_listener, &count);
    return count;
}

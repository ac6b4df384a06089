/* Starting the probe, and waiting for it and for those of the other ranks. */
#include "commands/doctor.h"

#include "commands/command.h"

#include <glib/gstdio.h>

#include <glob.h>
#include <signal.h>
#include <sys/wait.h>

enum { POLL_US = 10000, SHARED_POLL_US = 100000, GRACE_SECONDS = 2, PRIVATE_FOLDER = 0700 };

static gint64 deadline_in(int seconds)
{
    return g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
}

static bool ends_within(GPid child, int seconds)
{
    for (const gint64 deadline = deadline_in(seconds); waitpid(child, NULL, WNOHANG) == 0; g_usleep(POLL_US))
        if (g_get_monotonic_time() > deadline)
            return false;
    return true;
}

static char **probe_environment(const char *shim, const char *folder)
{
    const char *others = g_getenv("LD_PRELOAD");
    g_autofree char *preload = g_strjoin(":", shim, others && *others ? others : NULL, NULL);
    char **environment = g_environ_setenv(g_get_environ(), "LD_PRELOAD", preload, TRUE);
    environment = g_environ_setenv(environment, "FABTRACE_DIR", folder, TRUE);
    environment = g_environ_unsetenv(environment, "FABTRACE_MODE");
    environment = g_environ_unsetenv(environment, "FABTRACE_LAYERS");
    return g_environ_unsetenv(environment, "FABTRACE_RUN");
}

/* The child's profile is RUN/HOST/PID-*.profile. Runs are named by date, so of several the last is the newest. */
static char *profile_of(GPid child, const char *folder)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *letter = folder; *letter; letter++)
        g_string_append_printf(pattern, "%s%c", *letter == '/' ? "" : "\\", *letter);
    g_string_append_printf(pattern, "/*/%s/%d-*.profile", g_get_host_name(), child);
    glob_t found;
    char *path = glob(pattern->str, 0, NULL, &found) == 0 ? g_strdup(found.gl_pathv[found.gl_pathc - 1]) : NULL;
    globfree(&found);
    return path;
}

struct run *doctor_run_probe(const char *folder, int seconds, GError **error)
{
    g_autofree char *shim = command_shim_path(error);
    g_autofree char *program = shim ? g_file_read_link("/proc/self/exe", error) : NULL;
    if (!program)
        return NULL;
    const char *words[] = {program, "doctor", "--probe", NULL};
    g_auto(GStrv) environment = probe_environment(shim, folder);
    /* MPICH's launcher is known by a descriptor that it leaves open. */
    const GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_STDOUT_TO_DEV_NULL |
                              G_SPAWN_STDERR_TO_DEV_NULL;
    GPid child;
    if (!g_spawn_async(NULL, (char **)words, environment, flags, NULL, NULL, &child, error))
        return NULL;
    if (!ends_within(child, seconds)) {
        kill(child, SIGKILL);
        ends_within(child, GRACE_SECONDS); /* a process that is stuck in a driver may never end */
    }

    char *profile = profile_of(child, folder);
    if (!profile) {
        fail(error, "the probe left no trace in %s: check that it has room, and that %s can be preloaded", folder,
             shim);
        return NULL;
    }
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(profiles, profile);
    return run_load(&(struct stored_run){.id = intern("doctor"), .profiles = profiles}, error);
}

static int count_files(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    int count = 0;
    while (entries && g_dir_read_name(entries))
        count++;
    return count;
}

void doctor_remove_folder(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    g_rmdir(folder);
}

/* Each rank leaves a file when its probe has ended. Rank 0 removes them when it has waited enough. */
bool doctor_gather(const char *folder, const struct process *own, int seconds)
{
    const int rank = own->status.rank;
    if (own->status.size <= 1 || rank < 0)
        return true;
    g_autofree char *arrivals = g_strdup_printf("%s/.arrived-%s", folder, own->identity.run);
    g_autofree char *mine = g_strdup_printf("%s/%d", arrivals, rank);
    g_autofree char *first = g_strdup_printf("%s/0", arrivals);
    g_mkdir(arrivals, PRIVATE_FOLDER);
    g_file_set_contents_full(mine, "", 0, G_FILE_SET_CONTENTS_NONE, PRIVATE_FOLDER, NULL);

    const gint64 deadline = deadline_in(seconds + 2 * GRACE_SECONDS);
    for (; g_get_monotonic_time() < deadline; g_usleep(SHARED_POLL_US)) {
        if (rank == 0 && count_files(arrivals) >= own->status.size)
            break;
        if (rank != 0 && (g_file_test(first, G_FILE_TEST_EXISTS) || !g_file_test(mine, G_FILE_TEST_EXISTS)))
            return false;
    }
    if (rank == 0) {
        doctor_remove_folder(arrivals);
    } else {
        g_remove(mine);
        g_rmdir(arrivals);
    }
    return true;
}

#include "commands/doctor.h"

#include "commands/command.h"

#include <errno.h>
#include <glib/gstdio.h>

enum { DEFAULT_SECONDS = 20, LONGEST_SECONDS = 3600, PRIVATE_FOLDER = 0700 };

/* Ranks meet in the working folder, which a cluster's hosts usually share. */
#define MEETING_FOLDER ".fabtrace-doctor"

static bool has_launcher(void)
{
    return g_getenv("OMPI_COMM_WORLD_SIZE") || g_getenv("PMI_SIZE") || g_getenv("PMIX_RANK") ||
           g_getenv("SLURM_STEP_ID");
}

static const struct stored_run *run_with(const GPtrArray *runs, const char *profile)
{
    g_autofree char *name = g_path_get_basename(profile);
    FOR_EACH_POINTER(const struct stored_run, stored, runs)
        FOR_EACH_POINTER(const char, path, stored->profiles)
            if (g_str_has_suffix(path, name))
                return stored;
    return NULL;
}

static void remove_run(const struct stored_run *stored, const char *folder)
{
    FOR_EACH_POINTER(const char, profile, stored->profiles) {
        g_autofree char *host_folder = g_path_get_dirname(profile);
        doctor_remove_folder(host_folder);
        g_autofree char *run_folder = g_path_get_dirname(host_folder);
        g_rmdir(run_folder);
    }
    g_rmdir(folder);
}

static bool diagnose(const char *folder, bool is_temporary, int seconds, bool json, GError **error)
{
    AUTO(run) own_run = doctor_run_probe(folder, seconds, error);
    if (!own_run)
        return false;
    const struct process *own = own_run->processes->pdata[0];
    if (!doctor_gather(folder, own, seconds))
        return true;

    g_autoptr(GPtrArray) runs = find_runs(folder, error);
    if (!runs)
        return false;
    const struct stored_run *stored = run_with(runs, own->path);
    AUTO(run) run = stored ? run_load(stored, NULL) : NULL;
    AUTO(why) why = why_build(run ? run : own_run);
    doctor_print(why, json);
    if (stored && is_temporary)
        remove_run(stored, folder);
    return true;
}

int command_doctor(int argc, char **argv)
{
    g_autofree char *output = NULL;
    int seconds = DEFAULT_SECONDS;
    gboolean is_probe = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Keep what was seen as a trace in DIR", "DIR"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &seconds, "Give up on a library, or another host, after this long (20)",
         "SECONDS"},
        {"probe", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &is_probe, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    struct command_line line = {
        .options = options,
        .examples = "  fabtrace doctor\n"
                    "  srun --ntasks-per-node=1 fabtrace doctor     compare the hosts of an allocation\n"
                    "  fabtrace doctor -o seen && fabtrace pack seen -o ticket.tar.gz\n",
    };
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    if (is_probe)
        return doctor_probe();
    if (seconds < 1 || seconds > LONGEST_SECONDS)
        return command_refuse("--timeout takes 1 to %d seconds, not %d", LONGEST_SECONDS, seconds);

    GError *error = NULL;
    const char *named = output;
    if (!named)
        named = has_launcher() && g_access(".", W_OK) == 0 ? MEETING_FOLDER : scratch_folder(&error);
    if (!named)
        return command_error(error);
    g_autofree char *folder = g_canonicalize_filename(named, NULL);
    if (g_mkdir_with_parents(folder, PRIVATE_FOLDER) != 0 || g_access(folder, W_OK) != 0)
        return command_refuse("cannot write to %s: %s", folder, g_strerror(errno));
    return diagnose(folder, !output, seconds, line.json, &error) ? EXIT_DONE : command_error(error);
}

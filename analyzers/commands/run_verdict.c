#include "commands/run_verdict.h"

#include "launch_id.h"
#include "render/json.h"
#include "trace/load.h"
#include "trace/process.h"
#include "why/why.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_statically_linked(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    size_t segments = 0;
    bool is_static = elf && elf_getphdrnum(elf, &segments) == 0 && segments > 0;
    for (size_t i = 0; i < segments; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP)
            is_static = false;
    }
    elf_end(elf);
    close(file);
    return is_static;
}

static bool changes_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                                        ((status.st_mode & S_ISGID) && status.st_gid != getgid()));
}

/* Why `folder` could not be made or written to, or NULL. */
static const char *folder_obstacle(const char *folder)
{
    g_autofree char *existing = g_strdup(folder);
    while (!g_file_test(existing, G_FILE_TEST_EXISTS)) {
        char *parent = g_path_get_dirname(existing);
        g_free(existing);
        existing = parent;
    }
    if (!g_file_test(existing, G_FILE_TEST_IS_DIR))
        return intern_printf("%s is not a folder", existing);
    if (access(existing, W_OK | X_OK) != 0)
        return intern_printf("%s cannot be written (%s)", existing, g_strerror(errno));
    return NULL;
}

static const char *why_nothing_was_recorded(const struct started_launch *launch)
{
    const char *mode = g_getenv("FABTRACE_MODE");
    if (mode && g_ascii_strcasecmp(mode, "off") == 0)
        return "FABTRACE_MODE is off";
    const char *obstacle = folder_obstacle(launch->folder);
    if (obstacle)
        return obstacle;
    g_autofree char *path = g_find_program_in_path(launch->program);
    if (path && is_statically_linked(path))
        return intern_printf("%s is statically linked, so nothing can be preloaded into it", launch->program);
    if (path && changes_identity(path))
        return intern_printf("%s is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD", launch->program);
    const char *layers = g_getenv("FABTRACE_LAYERS");
    if (layers && *layers)
        return intern_printf("no process called a layer in FABTRACE_LAYERS=%s", layers);
    return intern_printf("no process called MPI, libfabric, verbs, UCX, DAPL or SCIF. If one did, it is statically "
                         "linked, lost LD_PRELOAD on the way (sudo, a container), or ran on a host that does not "
                         "share %s",
                         launch->folder);
}

/* Others may be recording into the same folder, so the newest run need not be ours. */
static struct run *load_launch(const struct started_launch *launch, GError **error)
{
    char id[FT_LAUNCH_ID_LENGTH + 1];
    ft_launch_id(id, ft_hash_text(0, launch->name));
    g_setenv("FABTRACE_DIR", launch->folder, true);
    g_autoptr(GPtrArray) runs = find_runs(NULL, NULL);
    for (guint i = runs ? runs->len : 0; i-- > 0;) {
        const struct stored_run *stored = runs->pdata[i];
        if (g_str_has_suffix(stored->id, id))
            return run_load(stored, error);
    }
    fail(error, "nothing was recorded: %s", why_nothing_was_recorded(launch));
    return NULL;
}

/* Said only to someone who asked for LTTng: a host may run a session daemon for other ends. */
static void note_missing_provider(struct run *run)
{
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        const char *reason = process_detail(process, "lttng", "unavailable", "value");
        if (reason) {
            run_note(run, "LTTng got no events from rank %d: %s.", process->rank, reason);
            return;
        }
    }
}

static void print_document(json_t *document)
{
    json_dumpf(document, stderr, JSON_COMPACT);
    fputc('\n', stderr);
    json_decref(document);
}

bool print_verdict(const struct started_launch *launch, bool with_lttng, bool json)
{
    g_autoptr(GError) error = NULL;
    AUTO(run) run = load_launch(launch, &error);
    if (!run) {
        if (json) {
            json_t *document = json_document(NULL);
            json_object_set_new(document, "run", json_null());
            json_object_set_new(document, "reason", json_string(intern(error->message)));
            print_document(document);
        } else {
            fprintf(stderr, "fabtrace: %s\n", intern(error->message));
        }
        return false;
    }

    if (with_lttng)
        note_missing_provider(run);
    AUTO(why) why = why_build(run);
    if (json) {
        print_document(why_json(why));
    } else {
        AUTO(page) page = page_new(STDERR_FILENO);
        why_text(why, page, WHY_VERDICT);
        fprintf(stderr, "\n%s", page->text->str);
    }
    return true;
}

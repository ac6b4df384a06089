/* Each path has a sweeper: a process that waits for the end of a pipe which only this program holds open. */
#include "trace/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

struct sweeper {
    pid_t process;
    int pipe;
};

static GArray *sweepers;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

G_GNUC_NORETURN static void sweep(const char *path, int pipe)
{
    setsid(); /* out of reach of the terminal's signals */
    dup2(pipe, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;)
        continue;
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    _exit(0);
}

static void await_sweepers(void)
{
    FOR_EACH(const struct sweeper, sweeper, sweepers)
        close(sweeper->pipe);
    FOR_EACH(const struct sweeper, sweeper, sweepers)
        waitpid(sweeper->process, NULL, 0);
}

bool remove_at_end(const char *path, GError **error)
{
    int ends[2] = {-1, -1};
    const pid_t process = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (process == 0)
        sweep(path, ends[0]);
    if (process < 0) {
        fail(error, "cannot start a process to remove temporary files: %s", g_strerror(errno));
        close(ends[1]);
        remove(path);
    }
    close(ends[0]);
    if (process < 0)
        return false;
    if (!sweepers) {
        sweepers = g_array_new(FALSE, FALSE, sizeof(struct sweeper));
        atexit(await_sweepers);
    }
    const struct sweeper sweeper = {process, ends[1]};
    g_array_append_val(sweepers, sweeper);
    return true;
}

const char *scratch_folder(GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("fabtrace-XXXXXX", error);
    return folder && remove_at_end(folder, error) ? g_intern_string(folder) : NULL;
}

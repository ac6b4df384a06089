/* Temporary folders, for traces that arrive in another shape. */
#include "trace/load.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum { OPEN_FOLDERS = 16 };

static GPtrArray *folders;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

static void remove_folders(void)
{
    FOR_EACH_POINTER(const char, folder, folders)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(GError **error)
{
    char *folder = g_dir_make_tmp("fabtrace-XXXXXX", error);
    if (folder && !folders) {
        folders = g_ptr_array_new();
        atexit(remove_folders);
    }
    if (folder)
        g_ptr_array_add(folders, folder);
    return folder;
}

/* Other copies of a loaded library, on LD_LIBRARY_PATH or among the system's. */
#include "core/files.h"
#include "host/parts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__aarch64__)
#define SYSTEM_FOLDERS "/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/local/lib"
#else
#define SYSTEM_FOLDERS "/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/local/lib"
#endif

static void search(const char *folders, const char *found_by, const char *soname, const char *stem,
                   const struct stat *loaded)
{
    while (folders && *folders) {
        const int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", length, folders, soname);
        struct stat status;
        const bool is_other = length > 0 && ft_stat(path, &status) == 0 &&
                              (status.st_ino != loaded->st_ino || status.st_dev != loaded->st_dev);
        char *resolved = is_other ? realpath(path, NULL) : NULL;
        if (resolved) {
            struct ft_details details;
            ft_details_clear(&details);
            ft_detail_text(&details, "path", resolved);
            ft_detail(&details, "folder", "%.*s", length, folders);
            ft_detail_text(&details, "found_by", found_by);
            ft_fact("library-copy", stem, &details);
            free(resolved);
        }
        folders += length + (folders[length] == ':');
    }
}

void ft_record_library_copies(const char *soname, const char *stem, const char *loaded_path)
{
    struct stat loaded;
    if (ft_stat(loaded_path, &loaded) < 0)
        return;
    search(getenv("LD_LIBRARY_PATH"), "LD_LIBRARY_PATH", soname, stem, &loaded);
    search(SYSTEM_FOLDERS, "system", soname, stem, &loaded);
}

/* Temporary files and folders, which can hold gigabytes. */
#ifndef SCRATCH_H
#define SCRATCH_H

#include "trace/support.h"

/* Has the file or folder removed when the program ends, also by a closed pipe, Ctrl-C or SIGKILL. */
bool remove_at_end(const char *path, GError **error);

/* A new private folder, removed likewise. */
const char *scratch_folder(GError **error);

#endif

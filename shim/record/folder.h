/* The folder for this host in this launch: FABTRACE_DIR/DATE-PROGRAM-[JOB-]ID/HOST. */
#ifndef FT_FOLDER_H
#define FT_FOLDER_H

#include "codec.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct ft_folder {
    char base[PATH_MAX]; /* FABTRACE_DIR, expanded */
    char path[PATH_MAX];
    dev_t device;
    ino_t inode;
    bool local; /* its file system can be mapped without stalls or SIGBUS */
    bool first; /* this process wrote the host's metadata */
    struct ft_calibration clock;
};

/* Makes or joins the folder. It may take as long as the file system likes. Returns 0 or a negative errno. */
int ft_folder_make(void);

const struct ft_folder *ft_folder(void);

/* A descriptor of the folder, if it is still the same one, or a negative errno. None is held between uses. */
int ft_folder_open(void);

/* Opens a file in it, following no link. */
int ft_folder_open_file(const char *name, int flags);

enum { FT_FILE_NAME_SIZE = 64 };

/* The name of this process's profile stream (`thread` 0), or of a thread's operations stream. */
void ft_stream_name(char name[FT_FILE_NAME_SIZE], unsigned thread);

#endif

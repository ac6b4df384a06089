/* Who this process is. */
#ifndef FT_IDENTITY_H
#define FT_IDENTITY_H

#include "launch_id.h"
#include "launcher/launch.h"

#include <limits.h>

enum { FT_NAME_SIZE = 128 };

struct ft_identity {
    struct ft_launch launch;
    char run[FT_LAUNCH_ID_LENGTH + 1];
    char host[FT_NAME_SIZE], user[FT_NAME_SIZE], program[FT_NAME_SIZE];
    char executable[PATH_MAX];
    uint64_t uid; /* tells it from every other process, even one with the same pid */
    uint64_t arguments_hash;
    int pid;
};

/* Valid once the recorder has started. */
const struct ft_identity *ft_identity(void);

void ft_identity_gather(void);

#endif

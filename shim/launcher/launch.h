/* Which launch a process belongs to, and its place in it. */
#ifndef FT_LAUNCH_H
#define FT_LAUNCH_H

#include <stdint.h>

struct ft_launch {
    uint64_t key;               /* the same in all processes of the launch, and in no other's */
    uint64_t world;             /* likewise for one MPI job of the launch; 0 outside any */
    char job[64];               /* the scheduler's job id, with the step ("4711.0"), or empty */
    int rank, size, local_rank; /* as the launcher gave them, or -1 */
};

/* Runs when the shim is loaded, into any process, unless the mode is `off`. Must be quick. May edit `argv`. */
void ft_launch_load(int argc, char **argv);

void ft_launch_identify(struct ft_launch *launch);

/* The socket on which a rank speaks PMI with its launcher, or -1. */
int ft_launch_descriptor(void);

#endif

/* The FABTRACE_* variables, as they were when the shim was loaded. */
#ifndef FT_SETTINGS_H
#define FT_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct ft_settings {
    unsigned layers; /* the FT_LAYER_BIT of each that is enabled; none in mode `off` */
    bool full;
    uint64_t max_size;
    char folder[PATH_MAX]; /* absolute, with %u and %j not yet expanded */
    char complaint[256];   /* about the first bad value, or empty */
};

const struct ft_settings *ft_settings(void);

/* The same from any source of variables. */
void ft_settings_read(struct ft_settings *settings, char *(*variable)(const char *name));

#endif

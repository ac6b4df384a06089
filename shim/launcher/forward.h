/* Inside a launcher: seeing to it that the shim and its variables reach the ranks on every host. */
#ifndef FT_FORWARD_H
#define FT_FORWARD_H

#include "core/compiler.h"

#include <stdbool.h>

enum ft_launcher {
    FT_NO_LAUNCHER,
    FT_MPIRUN,  /* Open MPI up to 4, Hydra, and others of that name */
    FT_PRTERUN, /* Open MPI 5 */
    FT_SRUN
};

/* What this process is, going by its program's name. Makes no system call. */
enum ft_launcher ft_launcher_kind(void);

void ft_forward(enum ft_launcher launcher, int argc, char **argv);

/* For the files of this folder. A `char *` result is from malloc, or NULL. */

/* Whether ft_forward() has run in this process. */
bool ft_is_forwarding(void);

/* Edits the options by which the user gives the ranks another LD_PRELOAD, or only some variables. */
void ft_forward_in_options(enum ft_launcher launcher, int argc, char **argv);

/* Whether a NAME=VALUE entry of the environment is one that the ranks need. */
bool ft_is_forwarded(const char *entry);

/* `list` with the names of those variables after it, each once. */
char *ft_with_forwarded(const char *list, char separator);

/* `preloads` with the shim by its absolute path: where it was listed, or else first. */
char *ft_with_shim(const char *preloads);

/* srun's --export value, changed so that it includes the shim. */
char *ft_srun_export(const char *value);

/* Sets a variable unless `value` is NULL, and frees `value`. */
void ft_set_variable(const char *name, char *value);

FT_PRINTF(1, 2) char *ft_format(const char *format, ...);

#endif

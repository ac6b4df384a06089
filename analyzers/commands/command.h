/* The subcommands, a file each, and what they share. */
#ifndef COMMAND_H
#define COMMAND_H

#include "render/text.h"

enum exit_status { EXIT_DONE, EXIT_GATE_FAILED, EXIT_BAD_INPUT, EXIT_INCONCLUSIVE };

/* X(name, operands, summary) */
#define COMMANDS(X)                                                                                      \
    X(run, "-- COMMAND [ARGUMENT...]", "Run a command with the tracer preloaded, and print the verdict") \
    X(list, "[TRACE]", "List the recorded runs")                                                         \
    X(why, "[TRACE]", "Say which fabric carried the traffic, why, what failed and what to change")       \
    X(time, "[TRACE]", "Say where the time went")                                                        \
    X(diff, "A B", "Say what changed between two runs")                                                  \
    X(check, "[TRACE]", "Fail a CI job when a run is slower, or on another fabric")                      \
    X(report, "[TRACE] -o FILE", "Write one self-contained HTML page")                                   \
    X(export, "[TRACE] --format FORMAT -o FILE", "Write a Perfetto timeline or CSV")                     \
    X(pack, "[TRACE] -o FILE", "Write one compressed file to attach to a ticket or keep as a baseline")  \
    X(doctor, "", "Diagnose this host before any job runs")

/* argv[0] is the subcommand's name. Returns the exit status. */
#define COMMAND_PROTOTYPE(name, operands, summary) int command_##name(int argc, char **argv);
COMMANDS(COMMAND_PROTOTYPE)

struct command_line {
    const GOptionEntry *options;    /* the command's own, or NULL; take text as G_OPTION_ARG_FILENAME, in any locale */
    const char *examples;           /* the lines for the end of --help */
    int min_operands, max_operands; /* a maximum of -1: any, and options end at the first operand */

    bool json;
    char **operands; /* ends in NULL, so that operands[0] is TRACE or NULL */
};

/* Parses the options, --json and --help. Prints the error and returns false on a wrong call. */
bool command_parse(struct command_line *line, int argc, char **argv);

/* Prints "fabtrace: " and the error on standard error, frees it, and returns EXIT_BAD_INPUT. */
int command_error(GError *error);
G_GNUC_PRINTF(1, 2) int command_refuse(const char *format, ...);

/* Writes the page to standard output. */
void command_print(const struct page *page);

/* The path of the libfabtrace.so that belongs to this program, wherever the tree was moved. */
char *command_shim_path(GError **error);

#endif

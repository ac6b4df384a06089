/* What `fabtrace run` prints when the command has ended. All of it goes to standard error. */
#ifndef RUN_VERDICT_H
#define RUN_VERDICT_H

#include "trace/support.h"

/* A launch that `fabtrace run` made. */
struct started_launch {
    const char *folder;  /* its FABTRACE_DIR */
    const char *name;    /* its FABTRACE_RUN */
    const char *program; /* the command's first word */
};

/* Prints the launch's verdict, or why nothing was recorded. Returns whether something was. */
bool print_verdict(const struct started_launch *launch, bool with_lttng, bool json);

#endif

/* Running the user's command so that, to signals and to the calling shell, `fabtrace run` is not there. */
#ifndef RUN_CHILD_H
#define RUN_CHILD_H

#include "trace/support.h"

/* From here on, signals that would end this process wait for child_run() to pass them on. */
void child_hold_signals(void);
void child_release_signals(void);

/* The signal that has asked this process to stop since child_hold_signals(), or 0. */
int child_interruption(void);

/* Runs the command and gives its wait status. If it cannot start, sets `error` and the status that a shell would. */
bool child_run(char *const *words, char *const *environment, int *wait_status, GError **error);

/* The exit status for a wait status. After a death by signal it does not return, but dies of the same signal. */
int child_exit_alike(int wait_status);

#endif

/*
 * The thread that makes the trace folder and, on a network file system, writes out what is recorded in memory.
 * It alone touches such a file system, so one that stops answering holds up the program for seconds at most.
 */
#ifndef FT_WRITER_H
#define FT_WRITER_H

#include "core/clock.h"

#include <stdbool.h>

#define FT_FOLDER_PATIENCE (2 * FT_SECOND)

/* Sets the clock and opens the journal: in memory, if there is no folder for it. False if even that fails. */
bool ft_writer_start(void);

/* Whether a trace in memory has anywhere to go. */
bool ft_writer_is_saving(void);

/* Each does nothing where the trace is mapped. The second waits, a few seconds at most. */
void ft_writer_save_soon(void);
void ft_writer_save_now(void);

/* Says that the trace cannot be written, if this is the process that speaks for its host and it has not spoken. */
void ft_writer_complain(int error);

void ft_writer_forget(void);

#endif

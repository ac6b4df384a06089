/*
 * Facts about the process and its host; docs/facts.md lists them. They are recorded when the recorder starts, and
 * those that change again at its end, so a layer needs only the calls below. All keep errno.
 */
#ifndef FT_HOST_H
#define FT_HOST_H

#include <stdint.h>

/*
 * Records the settings, parameter files and libraries that are new since the last time. Call it after MPI_Init, and
 * after any other call that may load a fabric library or its plug-ins. With nothing new, it takes 0.1 ms.
 */
void ft_host_refresh(void);

/* The same for libraries only: call it before a library is unloaded. */
void ft_host_note_libraries(void);

/* How much of the process's memory devices have pinned, or -1 if the kernel does not say. */
int64_t ft_pinned_kib(void);

/* Records that a library failed to load, given the text of dlerror(). */
void ft_host_note_load_failure(const char *error);

/* How the probe of `fabtrace doctor` records a result. It starts the recorder, even with no fabric library. */
void fabtrace_doctor_note(const char *subject, const char *text);

#endif

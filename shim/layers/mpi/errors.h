/* MPI's errors, whether a call returns them, hands them to the program's handler, or ends the job. */
#ifndef FT_MPI_ERRORS_H
#define FT_MPI_ERRORS_H

#include "layers/mpi/call.h"

/* "MPI_ERR_TRUNCATE" for an error code, and the library's own text in `message`. */
enum { MPI_ERROR_TEXT_SIZE = 1024 };
const char *mpi_describe_error(int code, int *error_class, char message[MPI_ERROR_TEXT_SIZE]);

/* The wrapped data call that this thread is in, or NULL. */
struct ft_op *mpi_current_op(void);

/* Records `code` as the failure of that call, which may now never return. */
void mpi_report_current_error(int code);

/* A code that was so recorded, and need not be again now that its call returns after all. */
FT_SHARED FT_THREAD_LOCAL int mpi_handled_code;

/* Records the error in the text with which Open MPI ends a job. */
void mpi_report_fatal_text(const char *text);

/* Where MPICH and its kin ask the launcher to end the job, which then kills this process; else -1. */
FT_SHARED atomic_int mpi_launcher_descriptor;
void mpi_watch_launcher(bool wanted);
FT_COLD void mpi_note_launcher_command(const char *command, size_t size);

FT_INLINE void mpi_note_write(int descriptor, const void *buffer, size_t size)
{
    if (FT_UNLIKELY(descriptor == atomic_load_explicit(&mpi_launcher_descriptor, memory_order_relaxed)))
        mpi_note_launcher_command(buffer, size);
}

#endif

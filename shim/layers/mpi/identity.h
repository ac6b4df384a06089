/* Which MPI this is, and what it selected. */
#ifndef FT_MPI_IDENTITY_H
#define FT_MPI_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

/* Records the `mpi` / `library` fact. Safe before MPI is initialised. */
void mpi_record_library(void);

/* Private variables are touched only in the versions that are known to have them. */
void open_mpi_set_version(const char *version);

/* While this thread listens, the lines in which Open MPI explains its choices are recorded. */
void open_mpi_listen(bool wanted);

/* Records the components that Open MPI has selected. `site` is in code that uses it. */
void open_mpi_record_selection(uintptr_t site);

#endif

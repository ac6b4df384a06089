/* How Intel MPI picks a fabric. Before 2019 it had DAPL, OFA (plain verbs) and TCP; since then only libfabric. */
#ifndef WHY_MPI_INTEL_H
#define WHY_MPI_INTEL_H

#include "why/layers/mpi.h"

enum intel_mpi { NOT_INTEL_MPI, INTEL_MPI_WITH_DAPL, INTEL_MPI_CURRENT };

enum intel_mpi intel_mpi_of(const struct process *process);

/* What I_MPI_FABRICS names for a scope, in lower case: "dapl" between hosts for `shm:dapl`. NULL if it is unset. */
const char *intel_mpi_fabric(const struct process *process, enum scope scope);

/* Whether the library may try the next fabric when one fails. */
bool intel_mpi_may_fall_back(const struct process *process);

/* I_MPI_DAPL_PROVIDER or its list form, if that names the dat.conf entry `provider`; else NULL. */
const struct setting *intel_mpi_provider_setting(const struct process *process, const char *provider);

/* Why the process tried DAPL at all: a clause. Interned. */
const char *dapl_why_tried(const struct process *process);

/* Sets the decision of a path on `fabric`, if the process runs Intel MPI and that is known. */
void intel_mpi_decide(const struct process *process, enum scope scope, enum fabric fabric, struct route *route);

#endif

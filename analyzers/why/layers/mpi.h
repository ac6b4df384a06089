/* What an MPI library selected, from its facts and from Open MPI's own log. Strings are interned. */
#ifndef WHY_MPI_H
#define WHY_MPI_H

#include "why/layer.h"
#include "why/symptoms.h"

enum { MAX_COMPONENTS = 24 };

/* An Open MPI component that was asked to initialise. */
struct component {
    const char *framework, *name;
    const char *complaint; /* its own last word, or NULL */
    int priority;          /* of a pml */
    bool works, failed;    /* neither: the process ended meanwhile */
};

struct selection {
    const char *pml, *mtl; /* or NULL */
    struct component components[MAX_COMPONENTS];
    size_t count;
};

/* When no mtl opens, cm withdraws before the selection and leaves no line. */
extern const struct component cm_without_mtl;

/* "MPICH 4.0.2", or NULL. */
const char *mpi_library(const struct process *process);

/* Whether such a name is that of this release of `product`, or a later one. */
bool mpi_is_at_least(const char *library, const char *product, int major, int minor);

bool is_open_mpi(const struct process *process);

void open_mpi_selection(const struct process *process, struct selection *selection);
const struct component *selection_find(const struct selection *selection, const char *framework, const char *name);

/* Why a component failed, in Open MPI's words where it has any. */
const char *component_failure(const struct process *process, const struct component *component);

/* The user's or the site's list for "pml", "mtl" or "btl", or NULL. */
const struct setting *framework_setting(const struct process *process, const char *framework);

/* The names in such a list, without a `^` or blanks. */
GStrv framework_names(const struct setting *setting);
bool setting_is_exclusion(const struct setting *setting);

/* The setting that keeps a component from being tried, or NULL. */
const struct setting *component_excluded_by(const struct process *process, const char *framework, const char *name);

/* The setting that shuts every route to an RDMA device, or the likeliest of several; NULL if a route was tried. */
const struct setting *setting_that_shuts_out_rdma(const struct process *process, const struct selection *selection);

void open_mpi_add_candidates(struct why *why, const struct process *process);
void open_mpi_describe(const struct process *process, enum scope scope, enum ft_layer lower_layer,
                       const struct route *lower, struct route *route);

/* "ucx" or "ofi" for MPICH and its descendants, by the library that was opened; or NULL. */
const char *mpich_netmod(const struct process *process);

/* An MPICH control variable, under any of its prefixes: "CH4_NETMOD". */
const struct setting *mpich_setting(const struct process *process, const char *name);

#endif

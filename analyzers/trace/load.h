/* From what the user named on the command line to runs in memory. */
#ifndef LOAD_H
#define LOAD_H

#include "trace/model.h"
#include "trace/scratch.h"

/* A run on disk: one folder, or several with the same launch id, each holding a folder per host. */
struct stored_run {
    const char *id;      /* its folder's name */
    const char *job;     /* or "" */
    GPtrArray *profiles; /* char *: the paths of its profile streams, sorted */
    uint64_t started_epoch_ns;
    bool is_copy; /* made from a pack or an LTTng trace, so no job is writing to it */
};

/*
 * The runs in `trace`, oldest first, as struct stored_run *; never empty. `trace` is a run's folder, a folder of runs,
 * an LTTng output folder, a pack or a job id, or NULL for FABTRACE_DIR. Packs and LTTng traces are first turned into
 * folders of runs, in a scratch folder.
 */
GPtrArray *find_runs(const char *trace, GError **error);

struct run *run_load(const struct stored_run *stored, GError **error);

/* Loads the newest run in `trace`. */
struct run *run_open(const char *trace, GError **error);

/* Rebuilds the run's series from only the processes that `wanted` accepts, and sets their `selected`. */
void run_select(struct run *run, bool (*wanted)(const struct process *process, void *data), void *data);

#endif

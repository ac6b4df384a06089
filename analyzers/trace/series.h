/* Merging threads' series into the run's. Private to trace/. */
#ifndef SERIES_H
#define SERIES_H

#include "trace/model.h"

/* A row as recorded. */
struct series_row {
    struct ft_event_series event;
    uint16_t thread;
    guint modules_known;
};

struct cells_row {
    struct ft_words cells;
    uint16_t thread;
};

void series_begin(struct run *run);

/* Adds a process's rows to the run's series and to its own usage. Thread-safe. False if some made no sense. */
bool series_merge(struct run *run, struct process *process, const GArray *series_rows, const GArray *cells_rows);

/* Takes every count back to zero. */
void series_reset(struct run *run);

/* Puts the series in an order that does not depend on which stream was read first. */
void series_sort(struct run *run);

#endif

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

/* One reader's part of the run's series. Each reader has its own, so that none waits for another. */
struct subtotals;

struct subtotals *subtotals_new(struct run *run);

/* Adds a process's rows, also to its own usage. False if some made no sense. */
bool subtotals_add(struct subtotals *subtotals, struct process *process, const GArray *series_rows,
                   const GArray *cells_rows);

/* Adds them to the run's series, and frees them. */
void subtotals_finish(struct subtotals *subtotals);

/* Takes every count back to zero. */
void series_reset(struct run *run);

/* Puts the series in an order that does not depend on which stream was read first. */
void series_sort(struct run *run);

#endif

/* What is concluded about a run as a whole once its processes are read. Private to trace/. */
#ifndef SUMMARY_H
#define SUMMARY_H

#include "trace/model.h"

/* Gives every process its rank and sorts them. */
void run_number_ranks(struct run *run);

/* Sets the processes' states, and the run's names, times, outcome, layers and notes. */
void run_summarise(struct run *run, bool may_be_running);

#endif

/* Turning a profile stream's events into the parts of a process. Private to trace/. */
#ifndef RECORDS_H
#define RECORDS_H

#include "trace/series.h"
#include "trace/streams.h"

/* Reads what follows the identity, up to the first event that makes no sense, and sets `damaged` if there is one. */
void records_read(struct subtotals *subtotals, struct process *process, struct profile_stream *stream,
                  GArray *host_facts);

/* Makes an event independent of the stream that it points into. */
void event_detach(unsigned id, void *event);

/* Frees an array of detached events. */
void rows_free(unsigned id, GArray *rows);

#endif

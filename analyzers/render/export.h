/* A run in other tools' formats. What an export finds missing is added to the run's notes. */
#ifndef EXPORT_H
#define EXPORT_H

#include "render/output.h"

/* A timeline in the Trace Event Format. */
void export_perfetto(struct output *output, struct run *run);

/* The names that export_csv takes, with commas between. Interned. */
const char *csv_table_names(void);
bool csv_has_table(const char *name);
void export_csv(struct output *output, struct run *run, const char *table);

#endif

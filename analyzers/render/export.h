/* A run in other tools' formats. */
#ifndef EXPORT_H
#define EXPORT_H

#include "render/output.h"

/* A timeline in the Trace Event Format. */
void export_perfetto(struct output *output, const struct run *run);

/* The names that export_csv takes, with commas between. Interned. */
const char *csv_table_names(void);
bool csv_has_table(const char *name);
void export_csv(struct output *output, const struct run *run, const char *table);

#endif

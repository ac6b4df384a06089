/* Traces in other shapes, each turned into a folder of runs. */
#ifndef FOREIGN_H
#define FOREIGN_H

#include "trace/model.h"

/* Unpacks the file into the empty `folder`, and hands its resolved sites to site_set_location(). */
bool pack_extract(const char *file, const char *folder, GError **error);

/* Writes the fabtrace events of LTTng traces (char *: folders with a `metadata` file) into the empty `folder`. */
bool lttng_convert(const GPtrArray *traces, const char *folder, GError **error);

#endif

/* The file that -o names. An existing one is replaced only once all of the new one is written. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "trace/model.h"

#include <gio/gio.h>

struct output {
    GString *text; /* append to it, and call output_drain() now and then */
    const char *path;
    GOutputStream *stream;
    GError *error;
};

/* "-" is standard output. */
bool output_open(struct output *output, const char *path, GError **error);

/* Writes the text out once there is enough of it. False if writing has failed. */
bool output_drain(struct output *output);

/* Appends `before` and a decimal number, several times faster than printf: exports write one for each operation. */
void output_add_number(struct output *output, const char *before, uint64_t number);

bool output_close(struct output *output, GError **error);

/* Tells the user which run went into which file. */
void output_announce(const char *path, const struct run *run, bool json);

#endif

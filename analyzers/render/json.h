/* What all JSON documents share. */
#ifndef JSON_H
#define JSON_H

#include "trace/model.h"
#include "trace/ranks.h"

#include <jansson.h>

/* {"schema": 1}, with "run" unless `run` is NULL. */
json_t *json_document(const struct run *run);

json_t *json_run(const struct run *run);

/* A count or time for json_pack's "I": a damaged trace's value is capped rather than turned negative. */
static inline json_int_t json_count(uint64_t value)
{
    return (json_int_t)MIN(value, (uint64_t)INT64_MAX);
}

/* An array of the strings in a GPtrArray, which may be NULL. */
json_t *json_strings(const GPtrArray *strings);

/* Prints the document on standard output and releases it. */
void json_print(json_t *document);

/* The same, with one more list, whose entries are made and printed one at a time: it may have millions. */
void json_print_with_list(json_t *document, const char *key, const GArray *items, json_t *(*entry)(const void *item));

#endif

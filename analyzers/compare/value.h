/* One side of a comparison: some text, an amount with its unit, or nothing. */
#ifndef VALUE_H
#define VALUE_H

#include <jansson.h>

enum value_type { VALUE_NONE, VALUE_TEXT, VALUE_NS, VALUE_COUNT, VALUE_BYTES };

struct value {
    enum value_type type;
    const char *text;
    double amount;
};

/* NULL is nothing. */
static inline struct value text_value(const char *text)
{
    return (struct value){.type = text ? VALUE_TEXT : VALUE_NONE, .text = text};
}

static inline struct value amount_value(enum value_type type, double amount)
{
    return (struct value){.type = type, .amount = amount};
}

/* For people. Interned. */
const char *value_text(struct value value);
json_t *value_json(struct value value);

/* A ratio of 1.2 is "+20%". Interned. */
const char *format_ratio(double ratio);

#endif

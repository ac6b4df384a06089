#include "compare/value.h"

#include "render/text.h"
#include "time/amounts.h"

const char *value_text(struct value value)
{
    switch (value.type) {
    case VALUE_TEXT:
        return *value.text ? value.text : "(empty)";
    case VALUE_NS:
        return format_duration(value.amount);
    case VALUE_COUNT:
        return format_count(whole(value.amount));
    case VALUE_BYTES:
        return format_bytes(value.amount);
    default:
        return "(none)";
    }
}

json_t *value_json(struct value value)
{
    if (value.type == VALUE_NONE)
        return json_null();
    return value.type == VALUE_TEXT ? json_string(value.text) : json_integer((json_int_t)whole(value.amount));
}

const char *format_ratio(double ratio)
{
    enum { TIMES_FROM = 10, TIMES_UP_TO = 1000 };
    if (ratio > TIMES_UP_TO)
        return intern_printf("over %d times", TIMES_UP_TO);
    if (ratio >= TIMES_FROM)
        return intern_printf("%.0f times", ratio);
    return intern_printf("%+.1f%%", (ratio - 1) * 100);
}

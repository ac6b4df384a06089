#include "codec.h"

/* offsetof needs the event's type, which the field macros do not carry: each table gets a scope that names it. */
#define NUMBER_FIELD(type, name) \
    {#name, (ft_##type) - 1 > 0 ? FT_FIELD_UNSIGNED : FT_FIELD_SIGNED, sizeof(ft_##type), offsetof(this_event, name)},
#define STRING_FIELD(name) {#name, FT_FIELD_STRING, 0, offsetof(this_event, name)},
#define WORDS_FIELD(name) {#name, FT_FIELD_WORDS, 0, offsetof(this_event, name)},
#define CLASS_CASE(id, name)                                                                                 \
    case id: {                                                                                               \
        typedef struct ft_event_##name this_event;                                                           \
        static const struct ft_field fields[] = {FT_FIELDS_##name(NUMBER_FIELD, STRING_FIELD, WORDS_FIELD)}; \
        static const struct ft_event_class class = {#name, fields, sizeof fields / sizeof *fields,           \
                                                    sizeof(this_event)};                                     \
        return &class;                                                                                       \
    }

const struct ft_event_class *ft_event_class(unsigned id)
{
    switch (id) {
        FT_EVENTS(CLASS_CASE)
    default:
        return NULL;
    }
}

/* Appends `size` bytes (zeros if `data` is NULL) at the next multiple of `alignment`; returns the new end. */
static size_t put(char *out, size_t end, const void *data, size_t size, size_t alignment)
{
    const size_t start = ft_align(end, alignment);
    if (out) {
        memset(out + end, 0, start - end + (data ? 0 : size));
        if (data)
            memcpy(out + start, data, size);
    }
    return start + size;
}

size_t ft_encode(unsigned id, const void *event, char *out)
{
    const struct ft_event_class *class = ft_event_class(id);
    size_t end = 0;
    for (const struct ft_field *field = class->fields; field < class->fields + class->field_count; field++) {
        const void *member = (const char *)event + field->offset;
        if (field->type == FT_FIELD_STRING) {
            const char *text = *(const char *const *)member;
            end = put(out, end, text, text ? strlen(text) + 1 : 1, 1);
        } else if (field->type == FT_FIELD_WORDS) {
            const struct ft_words *words = member;
            end = put(out, end, &words->length, sizeof words->length, sizeof words->length);
            end = put(out, end, words->items, words->length * sizeof *words->items, sizeof *words->items);
        } else {
            end = put(out, end, member, field->size, field->size);
        }
    }
    return end;
}

static bool decode_string(const char *payload, size_t size, size_t *at, const char **text)
{
    const char *end = memchr(payload + *at, 0, size - *at);
    if (!end)
        return false;
    *text = payload + *at;
    *at = (size_t)(end + 1 - payload);
    return true;
}

static bool decode_words(const char *payload, size_t size, size_t *at, struct ft_words *words)
{
    const size_t start = ft_align(*at, sizeof(uint64_t)) + sizeof(uint64_t);
    if (start > size)
        return false;
    words->items = (const uint64_t *)(const void *)(payload + start);
    words->length = words->items[-1];
    if (words->length > (size - start) / sizeof(uint64_t))
        return false;
    *at = start + words->length * sizeof(uint64_t);
    return true;
}

static bool decode_payload(const struct ft_event_class *class, const char *payload, size_t size, union ft_event *event)
{
    const struct ft_field *field = class->fields;
    const struct ft_field *const end = field + class->field_count;
    size_t at = 0;
    for (; field < end && field->size; field++)
        at = (size_t)field->offset + field->size;
    if (at > size)
        return false;
    memcpy(event, payload, at);
    for (; field < end; field++) {
        void *member = (char *)event + field->offset;
        if (field->type == FT_FIELD_STRING ? !decode_string(payload, size, &at, member)
                                           : !decode_words(payload, size, &at, member))
            return false;
    }
    return at == size;
}

enum ft_decoded ft_decode_next(const char *stream, size_t size, size_t *offset, struct ft_record *record)
{
    if (*offset >= size)
        return FT_DECODED_END;
    record->offset = ft_align(*offset, FT_EVENT_ALIGNMENT);
    const size_t payload = record->offset + sizeof record->header;
    if (payload > size)
        return FT_DECODED_DAMAGE;
    memcpy(&record->header, stream + record->offset, sizeof record->header);
    const struct ft_event_class *class = ft_event_class(record->header.id);
    if (!class || record->header.size > size - payload ||
        !decode_payload(class, stream + payload, record->header.size, &record->event))
        return FT_DECODED_DAMAGE;
    *offset = payload + record->header.size;
    return FT_DECODED;
}

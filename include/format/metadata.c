/* The schema as CTF 1.8 metadata. */
#include "codec.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct text {
    char *out;
    size_t capacity, length;
};

__attribute__((format(printf, 2, 3))) static void add(struct text *text, const char *format, ...)
{
    const size_t room = text->length < text->capacity ? text->capacity - text->length : 0;
    va_list arguments;
    va_start(arguments, format);
    text->length += (size_t)vsnprintf(room ? text->out + text->length : NULL, room, format, arguments);
    va_end(arguments);
}

static void add_types(struct text *text)
{
    for (int bits = 8; bits <= 64; bits *= 2) {
        for (int is_signed = 0; is_signed <= 1; is_signed++) {
            const char letter = is_signed ? 'i' : 'u';
            add(text, "typealias integer { size = %d; align = %d; signed = %d; } := %c%d;\n", bits, bits, is_signed,
                letter, bits);
            add(text, "typealias integer { size = %d; align = 8; signed = %d; } := packed_%c%d;\n", bits, is_signed,
                letter, bits);
        }
    }
}

static void add_streams(struct text *text)
{
    static const char context[] = "packet.context := struct { u16 format; packed_u64 process; packed_u64 content_size; "
                                  "packed_u64 packet_size; };";
    add(text,
        "typealias integer { size = 64; align = 64; map = clock.trace.value; } := time64;\n"
        "typealias integer { size = 64; align = 8; map = clock.trace.value; } := packed_time64;\n"
        "typealias integer { size = 32; align = 8; map = clock.trace.value; } := packed_time32;\n"
        "stream {\n\tid = %d;\n\t%s\n"
        "\tevent.header := struct { time64 timestamp; u16 id; };\n"
        "\tevent.context := struct { u16 _thread; packed_u32 _payload_size; };\n};\n",
        FT_STREAM_PROFILE, context);
    add(text,
        "stream {\n\tid = %d;\n\t%s\n"
        "\tevent.header := struct {\n\t\tenum : u8 { whole = %d, short_form = %d } id;\n"
        "\t\tvariant <id> {\n\t\t\tstruct { packed_time64 timestamp; } whole;\n"
        "\t\t\tstruct { packed_time32 timestamp; } short_form;\n\t\t} v;\n\t};\n};\n",
        FT_STREAM_OPERATIONS, context, FT_EVENT_operation, FT_EVENT_repeat);
}

/* CTF readers drop a field name's leading underscore, which keeps names clear of the language's keywords. */
static void add_event(struct text *text, unsigned id, enum ft_stream_id stream)
{
    const struct ft_event_class *class = ft_event_class(id);
    add(text, "event {\n\tname = \"fabtrace:%s\";\n\tid = %u;\n\tstream_id = %d;\n\tfields := struct {\n", class->name,
        id, stream);
    /* An operation's first field is its header's timestamp. */
    for (size_t i = id == FT_EVENT_operation ? 1 : 0; i < class->field_count; i++) {
        const struct ft_field *field = &class->fields[i];
        if (field->type == FT_FIELD_STRING)
            add(text, "\t\tstring _%s;\n", field->name);
        else if (field->type == FT_FIELD_WORDS)
            add(text, "\t\tu64 _%s_length;\n\t\tu64 _%s[_%s_length];\n", field->name, field->name, field->name);
        else
            add(text, "\t\t%s%c%d _%s;\n", stream == FT_STREAM_OPERATIONS ? "packed_" : "",
                field->type == FT_FIELD_SIGNED ? 'i' : 'u', field->size * 8, field->name);
    }
    add(text, "\t};\n};\n");
}

size_t ft_metadata(char *out, size_t capacity, const char *host, const struct ft_calibration *calibration,
                   int64_t epoch_offset_ns)
{
    const int64_t second = 1000000000;
    const int64_t nanoseconds = (epoch_offset_ns % second + second) % second;
    struct text text = {.capacity = capacity};
    text.out = out;
    add(&text, "/* CTF 1.8 */\nenv {\n\ttracer_name = \"fabtrace\";\n\tformat = %d;\n", FT_FORMAT_VERSION);
    if (calibration)
        add(&text, "\t" FT_METADATA_CLOCK_SCALE "%" PRId64 ";\n\t" FT_METADATA_CLOCK_ORIGIN "%" PRId64 ";\n",
            (int64_t)calibration->scale, (int64_t)calibration->origin_ns);
    add(&text, "\thostname = \"");
    for (const char *at = host; *at; at++)
        add(&text, "%c", *at == '"' || *at == '\\' || *at < ' ' || *at > '~' ? '_' : *at);
    add(&text, "\";\n};\n");
    add_types(&text);
    add(&text, "trace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n"
               "\tpacket.header := struct { u32 magic; u16 stream_id; };\n};\n");
    add(&text,
        "clock {\n\tname = trace;\n\tfreq = %" PRId64 ";\n\toffset_s = %" PRId64 ";\n\toffset = %" PRId64
        ";\n\tabsolute = TRUE;\n};\n",
        second, (epoch_offset_ns - nanoseconds) / second, nanoseconds);
    add_streams(&text);
#define PROFILE_EVENT(id, name) add_event(&text, id, FT_STREAM_PROFILE);
#define OPERATION_EVENT(id, name) add_event(&text, id, FT_STREAM_OPERATIONS);
    FT_PROFILE_EVENTS(PROFILE_EVENT)
    FT_OPERATION_EVENTS(OPERATION_EVENT)
    return text.length;
}

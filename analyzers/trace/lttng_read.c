/* The only user of libbabeltrace2: from LTTng's events back to the schema's structs. */
#include "trace/lttng.h"

#include <babeltrace2/babeltrace.h>

#define PROVIDER "fabtrace:"
#define MISSING UINT64_MAX

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_value, bt_value_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_graph, bt_graph_put_ref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bt_query_executor, bt_query_executor_put_ref)

/* The fields that the tracepoints put before the schema's. No event has them all. */
enum origin_field { OF_PROCESS, OF_THREAD, RECORD_NUMBER, RECORDED_NS, FORMAT, SENT, ORIGIN_FIELDS };
static const char *const origin_names[] = {"of_process", "of_thread", "record_number", "recorded_ns", "format", "sent"};

/* The one tracepoint that is not in the schema. */
enum { OPERATIONS_SENT = FT_EVENT_IDS };

/* Where one event class has each field, among its payload's members. */
struct layout {
    unsigned id; /* 0: not an event of ours */
    uint64_t origin[ORIGIN_FIELDS];
    uint64_t fields[];
};

struct reader {
    struct assembly *assembly;
    GHashTable *layouts; /* bt_event_class * to struct layout * */
    GArray *words;       /* the current event's array; the schema has at most one in each */
    uint64_t newer_format;
};

static uint64_t find_member(const bt_field_class *payload, const char *name)
{
    for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(payload); i++) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(payload, i);
        if (strcmp(bt_field_class_structure_member_get_name(member), name) == 0)
            return i;
    }
    return MISSING;
}

static unsigned id_of(const char *name)
{
    if (g_strcmp0(name, PROVIDER "operations_sent") == 0)
        return OPERATIONS_SENT;
    for (unsigned id = 1; name && g_str_has_prefix(name, PROVIDER) && id < FT_EVENT_IDS; id++)
        if (ft_event_class(id) && strcmp(ft_event_class(id)->name, name + strlen(PROVIDER)) == 0)
            return id == FT_EVENT_repeat ? 0 : id;
    return 0;
}

static struct layout *layout_new(const bt_event_class *event_class)
{
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(event_class);
    const unsigned id = payload ? id_of(bt_event_class_get_name(event_class)) : 0;
    if (!id)
        return g_new0(struct layout, 1);
    const struct ft_event_class *class = ft_event_class(id);
    const size_t field_count = class ? class->field_count : 0;
    struct layout *layout = g_malloc0(sizeof *layout + field_count * sizeof *layout->fields);
    layout->id = id;
    for (int i = 0; i < ORIGIN_FIELDS; i++)
        layout->origin[i] = find_member(payload, origin_names[i]);
    for (size_t i = 0; i < field_count; i++)
        layout->fields[i] = find_member(payload, class->fields[i].name);
    return layout;
}

static const bt_field *member(const bt_field *payload, uint64_t index)
{
    return index == MISSING ? NULL : bt_field_structure_borrow_member_field_by_index_const(payload, index);
}

static bool has_type(const bt_field *field, bt_field_class_type type)
{
    return field && bt_field_class_type_is(bt_field_get_class_type(field), type);
}

/* A field that is missing or of another type reads as zero or empty. */
static uint64_t number_of(const bt_field *field)
{
    if (has_type(field, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        return bt_field_integer_unsigned_get_value(field);
    return has_type(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) ? (uint64_t)bt_field_integer_signed_get_value(field) : 0;
}

/* libbabeltrace2 2.0 reuses fields, and leaves an earlier event's text in one that is empty. */
static const char *text_of(const bt_field *field)
{
    const bool has_text = has_type(field, BT_FIELD_CLASS_TYPE_STRING) && bt_field_string_get_length(field) > 0;
    return has_text ? bt_field_string_get_value(field) : "";
}

static struct ft_words words_of(const bt_field *field, GArray *words)
{
    const uint64_t length = has_type(field, BT_FIELD_CLASS_TYPE_ARRAY) ? bt_field_array_get_length(field) : 0;
    g_array_set_size(words, (guint)length);
    for (guint i = 0; i < words->len; i++)
        g_array_index(words, uint64_t, i) = number_of(bt_field_array_borrow_element_field_by_index_const(field, i));
    return (struct ft_words){(const uint64_t *)(void *)words->data, words->len};
}

static void read_fields(struct reader *reader, const struct layout *layout, const bt_field *payload,
                        union ft_event *event)
{
    const struct ft_event_class *class = ft_event_class(layout->id);
    for (size_t i = 0; i < class->field_count; i++) {
        const bt_field *field = member(payload, layout->fields[i]);
        void *place = (char *)event + class->fields[i].offset;
        if (class->fields[i].type == FT_FIELD_STRING) {
            *(const char **)place = text_of(field);
        } else if (class->fields[i].type == FT_FIELD_WORDS) {
            *(struct ft_words *)place = words_of(field, reader->words);
        } else {
            const uint64_t number = number_of(field);
            memcpy(place, &number, class->fields[i].size);
        }
    }
}

static void read_event(struct reader *reader, const bt_event *event)
{
    const bt_event_class *event_class = bt_event_borrow_class_const(event);
    struct layout *layout = g_hash_table_lookup(reader->layouts, event_class);
    if (!layout) {
        layout = layout_new(event_class);
        g_hash_table_insert(reader->layouts, (void *)event_class, layout);
    }
    if (!layout->id)
        return;

    const bt_field *payload = bt_event_borrow_payload_field_const(event);
    uint64_t origin[ORIGIN_FIELDS];
    for (int i = 0; i < ORIGIN_FIELDS; i++)
        origin[i] = number_of(member(payload, layout->origin[i]));
    if (layout->id == OPERATIONS_SENT) {
        assembly_set_operations_sent(reader->assembly, origin[OF_PROCESS], origin[SENT]);
        return;
    }
    if (origin[FORMAT] > FT_FORMAT_VERSION) {
        reader->newer_format = origin[FORMAT];
        return;
    }

    struct ft_record record = {.header = {origin[RECORDED_NS], (uint16_t)layout->id, (uint16_t)origin[OF_THREAD]}};
    read_fields(reader, layout, payload, &record.event);
    if (layout->id == FT_EVENT_operation)
        assembly_add_operation(reader->assembly, origin[OF_PROCESS], record.header.thread, &record.event.operation);
    else
        assembly_add_record(reader->assembly, origin[OF_PROCESS], (uint32_t)origin[RECORD_NUMBER], &record);
}

static void read_message(struct reader *reader, const bt_message *message)
{
    uint64_t lost = 1; /* at least, where LTTng does not know */
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_EVENT:
        read_event(reader, bt_message_event_borrow_event_const(message));
        break;
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        if (bt_message_discarded_events_get_count(message, &lost) != BT_PROPERTY_AVAILABILITY_AVAILABLE)
            lost = 1;
        assembly_add_lost(reader->assembly, lost);
        break;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        assembly_add_lost(reader->assembly, lost);
        break;
    default:
        break;
    }
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator, void *reader)
{
    bt_message_array_const messages;
    uint64_t count;
    switch (bt_message_iterator_next(iterator, &messages, &count)) {
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
        for (uint64_t i = 0; i < count; i++) {
            read_message(reader, messages[i]);
            bt_message_put_ref(messages[i]);
        }
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    default:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    }
}

/* Only from the system's folder. Plugins stay loaded. */
static const bt_plugin *plugin(const char *name)
{
    static const bt_plugin_set *plugins;
    if (!plugins && bt_plugin_find_all(BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugins) != 0)
        return NULL;
    for (uint64_t i = 0; i < bt_plugin_set_get_plugin_count(plugins); i++)
        if (strcmp(bt_plugin_get_name(bt_plugin_set_borrow_plugin_by_index_const(plugins, i)), name) == 0)
            return bt_plugin_set_borrow_plugin_by_index_const(plugins, i);
    return NULL;
}

static const bt_component_class_source *ctf_source(void)
{
    return plugin("ctf") ? bt_plugin_borrow_source_component_class_by_name_const(plugin("ctf"), "fs") : NULL;
}

/* Fails with the root cause of libbabeltrace2's latest error. */
static bool fail_with_cause(GError **error)
{
    const bt_error *cause = bt_current_thread_take_error();
    const bool has_cause = cause && bt_error_get_cause_count(cause) > 0;
    fail(error, "%s", has_cause ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(cause, 0)) : "unreadable");
    if (cause)
        bt_error_release(cause);
    return false;
}

char *lttng_trace_group(const char *folder)
{
    if (!ctf_source())
        return NULL;
    g_autoptr(bt_value) question = bt_value_map_create();
    bt_value_map_insert_string_entry(question, "type", "directory");
    bt_value_map_insert_string_entry(question, "input", folder);
    g_autoptr(bt_query_executor) query = bt_query_executor_create(
        bt_component_class_source_as_component_class_const(ctf_source()), "babeltrace.support-info", question);
    const bt_value *answer = NULL;
    if (bt_query_executor_query(query, &answer) != BT_QUERY_EXECUTOR_QUERY_STATUS_OK) {
        bt_current_thread_clear_error();
        return NULL;
    }
    const bt_value *group = bt_value_is_map(answer) ? bt_value_map_borrow_entry_value_const(answer, "group") : NULL;
    char *name = group && bt_value_is_string(group) ? g_strdup(bt_value_string_get(group)) : NULL;
    bt_value_put_ref(answer);
    return name;
}

/* A thread moves between CPUs, so only the muxer gives its events in order. A host has few streams. */
static bool run_graph(const GPtrArray *folders, struct reader *reader)
{
    g_autoptr(bt_value) parameters = bt_value_map_create();
    bt_value *inputs;
    bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
    FOR_EACH_POINTER(const char, folder, folders) {
        bt_value_array_append_string_element(inputs, folder);
    }

    g_autoptr(bt_graph) graph = bt_graph_create(0);
    const bt_component_class_filter *muxer_class =
        bt_plugin_borrow_filter_component_class_by_name_const(plugin("utils"), "muxer");
    const bt_component_source *source;
    const bt_component_filter *muxer;
    const bt_component_sink *sink;
    if (bt_graph_add_source_component(graph, ctf_source(), "source", parameters, BT_LOGGING_LEVEL_NONE, &source) ||
        bt_graph_add_filter_component(graph, muxer_class, "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) ||
        bt_graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, reader, &sink))
        return false;

    /* The muxer grows a new input each time one is connected. */
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++)
        if (bt_graph_connect_ports(graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                                   bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
            return false;
    return !bt_graph_connect_ports(graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
                                   bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) &&
           bt_graph_run(graph) == BT_GRAPH_RUN_STATUS_OK;
}

bool lttng_read(const GPtrArray *folders, struct assembly *assembly, GError **error)
{
    if (!ctf_source() || !plugin("utils"))
        return fail(error, "babeltrace2's ctf and utils plugins are not installed");
    g_autoptr(GHashTable) layouts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    struct reader reader = {assembly, layouts, words};
    if (!run_graph(folders, &reader))
        return fail_with_cause(error);
    if (reader.newer_format)
        return fail(error, "it has trace format %" G_GUINT64_FORMAT ", and this fabtrace reads up to %d: upgrade it",
                    reader.newer_format, FT_FORMAT_VERSION);
    return true;
}

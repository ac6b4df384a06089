#include "trace/lttng.h"

#include "trace/operations.h"
#include "trace/streams.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <unistd.h>

enum { PACKET_BYTES = 32 << 10, LONGEST_NAME = 200, PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };

/* A thread's operations, written a packet at a time under a name that holds until its run is known. */
struct thread_stream {
    char *path;
    GByteArray *packet;
};

struct process_streams {
    uint64_t id;
    GTree *records;      /* by number: GByteArray *, a profile stream with that one event */
    GHashTable *threads; /* by index: struct thread_stream * */
    uint64_t operations_sent, operations_received;
};

struct assembly {
    char *folder;
    GHashTable *processes; /* by id */
    uint64_t discarded;    /* by LTTng's count, in the end less what the processes' own counts account for */
    GError *error;         /* the first failure to write */
};

static int compare_numbers(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

static void thread_stream_free(void *pointer)
{
    struct thread_stream *thread = pointer;
    g_unlink(thread->path); /* It is still there only if its process could not be placed. */
    g_free(thread->path);
    g_byte_array_unref(thread->packet);
    g_free(thread);
}

static void process_streams_free(void *pointer)
{
    struct process_streams *process = pointer;
    g_tree_unref(process->records);
    g_hash_table_unref(process->threads);
    g_free(process);
}

struct assembly *assembly_new(const char *folder)
{
    struct assembly *assembly = g_new0(struct assembly, 1);
    assembly->folder = g_strdup(folder);
    assembly->processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, process_streams_free);
    return assembly;
}

static struct process_streams *process_with_id(struct assembly *assembly, uint64_t id)
{
    struct process_streams *process = g_hash_table_lookup(assembly->processes, &id);
    if (!process) {
        process = g_new0(struct process_streams, 1);
        process->id = id;
        process->records = g_tree_new_full(compare_numbers, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
        process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_stream_free);
        g_hash_table_insert(assembly->processes, &process->id, process);
    }
    return process;
}

void assembly_add_lost(struct assembly *assembly, uint64_t events)
{
    assembly->discarded += events;
}

void assembly_set_operations_sent(struct assembly *assembly, uint64_t process, uint64_t count)
{
    process_with_id(assembly, process)->operations_sent = count;
}

void assembly_add_record(struct assembly *assembly, uint64_t process, uint32_t number, const struct ft_record *record)
{
    GByteArray *stream = profile_stream_new(process);
    profile_stream_append(stream, record);
    g_tree_replace(process_with_id(assembly, process)->records, GUINT_TO_POINTER(number), stream);
}

static void note_failure(struct assembly *assembly, const char *path)
{
    if (!assembly->error)
        fail(&assembly->error, "cannot write %s: %s", path, g_strerror(errno));
}

static void write_packet(struct assembly *assembly, uint64_t process, struct thread_stream *thread)
{
    const size_t size = sizeof(struct ft_packet_header) + thread->packet->len;
    const struct ft_packet_header header = ft_packet_header(FT_STREAM_OPERATIONS, process, size, size);
    g_byte_array_prepend(thread->packet, (const guint8 *)&header, sizeof header);
    FILE *file = fopen(thread->path, "abe");
    const bool written = file && fwrite(thread->packet->data, size, 1, file) == 1;
    if (!file || fclose(file) != 0 || !written)
        note_failure(assembly, thread->path);
    g_byte_array_set_size(thread->packet, 0);
}

void assembly_add_operation(struct assembly *assembly, uint64_t process, uint16_t thread,
                            const struct ft_event_operation *operation)
{
    struct process_streams *owner = process_with_id(assembly, process);
    owner->operations_received++;
    GHashTable *threads = owner->threads;
    struct thread_stream *stream = g_hash_table_lookup(threads, GUINT_TO_POINTER(thread));
    if (!stream) {
        stream = g_new0(struct thread_stream, 1);
        stream->path = g_strdup_printf("%s/.%d-%" PRIx64 "-%u", assembly->folder, getpid(), process, thread);
        stream->packet = g_byte_array_new();
        g_hash_table_insert(threads, GUINT_TO_POINTER(thread), stream);
    }
    const guint8 id = FT_EVENT_operation;
    g_byte_array_append(stream->packet, &id, sizeof id);
    g_byte_array_append(stream->packet, (const guint8 *)operation, FT_OPERATION_BYTES - sizeof id);
    if (stream->packet->len >= PACKET_BYTES)
        write_packet(assembly, process, stream);
}

static bool decode_node(GTreeNode *node, struct ft_record *record)
{
    const GByteArray *stream = g_tree_node_value(node);
    size_t offset = sizeof(struct ft_packet_header);
    return ft_decode_next((const char *)stream->data, stream->len, &offset, record) == FT_DECODED;
}

/* What the process is known to have sent, and the trace lacks. */
static uint64_t missing_events(const struct process_streams *process)
{
    GTreeNode *last = g_tree_node_last(process->records);
    const uint64_t records = last ? (uint64_t)GPOINTER_TO_UINT(g_tree_node_key(last)) + 1 : 0;
    return records - (uint64_t)g_tree_nnodes(process->records) + process->operations_sent -
           MIN(process->operations_sent, process->operations_received);
}

/* The process's newest events in their first order, with `lost` more events lost. */
static GByteArray *whole_profile(const struct process_streams *process, uint64_t lost)
{
    GByteArray *profile = profile_stream_new(process->id);
    for (GTreeNode *node = g_tree_node_first(process->records); node; node = g_tree_node_next(node)) {
        struct ft_record record;
        if (!decode_node(node, &record))
            continue;
        if (record.header.id == FT_EVENT_status)
            record.event.status.lost_events += lost;
        profile_stream_append(profile, &record);
    }
    return profile;
}

/* Text from a trace as one harmless part of a path. */
static char *folder_name(const char *text)
{
    char *name =
        g_strcanon(g_strndup(*text ? text : "_", LONGEST_NAME), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._@", '_');
    if (*name == '.')
        *name = '_';
    return name;
}

/* As the shim names it. Where a launch's processes disagree, the reader joins their folders by the id at the end. */
static char *run_folder_name(const struct ft_event_process *identity)
{
    const uint64_t started_ns = identity->started_ns + (uint64_t)identity->epoch_offset_ns;
    g_autoptr(GDateTime) started = g_date_time_new_from_unix_utc((gint64)(started_ns / (1000 * G_USEC_PER_SEC)));
    g_autofree char *date = g_date_time_format(started, "%F");
    g_autofree char *name = g_strdup_printf("%s-%.64s-%.64s%s%s", date, identity->program, identity->job,
                                            *identity->job ? "-" : "", identity->run);
    return folder_name(name);
}

static void write_file(struct assembly *assembly, const char *path, const void *bytes, size_t size)
{
    if (!assembly->error)
        g_file_set_contents_full(path, bytes, (gssize)size,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, PRIVATE_FILE,
                                 &assembly->error);
}

static void write_metadata(struct assembly *assembly, const char *folder, const struct ft_event_process *identity)
{
    g_autofree char *path = g_build_filename(folder, FT_METADATA_FILE, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    g_autofree char *text = metadata_text(identity->host, identity->epoch_offset_ns);
    write_file(assembly, path, text, strlen(text));
}

static void place_operations(struct assembly *assembly, const struct process_streams *process, char *profile_path)
{
    GHashTableIter threads;
    void *index;
    void *stream;
    for (g_hash_table_iter_init(&threads, process->threads); g_hash_table_iter_next(&threads, &index, &stream);) {
        struct thread_stream *thread = stream;
        if (thread->packet->len)
            write_packet(assembly, process->id, thread);
        g_autofree char *path = operations_path(&(struct process){.path = profile_path},
                                                &(struct thread){.index = (uint16_t)GPOINTER_TO_UINT(index)});
        if (g_rename(thread->path, path) != 0)
            note_failure(assembly, path);
    }
}

/* Without its first event a process has no run and no host, and counts as not traced. */
static void write_process(void *id, void *value, void *data)
{
    const struct process_streams *process = value;
    struct assembly *assembly = data;
    GTreeNode *first = g_tree_node_first(process->records);
    struct ft_record record;
    if (!first || !decode_node(first, &record) || record.header.id != FT_EVENT_process)
        return;

    g_autofree char *run = run_folder_name(&record.event.process);
    g_autofree char *host = folder_name(record.event.process.host);
    g_autofree char *folder = g_build_filename(assembly->folder, run, host, NULL);
    if (g_mkdir_with_parents(folder, PRIVATE_FOLDER) != 0)
        note_failure(assembly, folder);
    write_metadata(assembly, folder, &record.event.process);

    g_autofree char *path = g_strdup_printf("%s/%016" PRIx64 FT_PROFILE_SUFFIX, folder, *(const uint64_t *)id);
    g_autoptr(GByteArray) profile = whole_profile(process, missing_events(process) + assembly->discarded);
    assembly->discarded = 0;
    write_file(assembly, path, profile->data, profile->len);
    place_operations(assembly, process, path);
}

static void account_for_discarded(void *id, void *process, void *data)
{
    (void)id;
    struct assembly *assembly = data;
    assembly->discarded -= MIN(assembly->discarded, missing_events(process));
}

bool assembly_finish(struct assembly *assembly, GError **error)
{
    /* The rest are counted against the first process that is written. */
    g_hash_table_foreach(assembly->processes, account_for_discarded, assembly);
    g_hash_table_foreach(assembly->processes, write_process, assembly);
    g_hash_table_unref(assembly->processes);
    const bool written = !assembly->error;
    if (!written)
        g_propagate_error(error, assembly->error);
    g_free(assembly->folder);
    g_free(assembly);
    return written;
}

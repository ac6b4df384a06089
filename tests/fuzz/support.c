#include "support.h"

#include "compare/gate.h"
#include "pack/anonymiser.h"
#include "render/export.h"
#include "render/report.h"
#include "render/time_json.h"
#include "trace/load.h"
#include "trace/streams.h"

#include <ftw.h>
#include <stdio.h>

enum { OPEN_FOLDERS = 16, MAX_PROCESSES = 16, MAX_CHANGES = 6, MAX_TEXT = 600 };

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

const char *empty_folder(void)
{
    static const char *folder;
    folder = folder ? folder : scratch_folder(NULL);
    g_assert_true(nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
    return folder;
}

static void write_stream(const char *folder, int number, const uint8_t *events, size_t size)
{
    const size_t content = sizeof(struct ft_packet_header) + size;
    const struct ft_packet_header header = ft_packet_header(FT_STREAM_PROFILE, (uint64_t)number + 1, content, content);
    g_autofree char *path = g_strdup_printf("%s/%d" FT_PROFILE_SUFFIX, folder, number);
    FILE *file = fopen(path, "we");
    fwrite(&header, sizeof header, 1, file);
    fwrite(events, 1, size, file);
    fclose(file);
}

size_t events_size(const uint8_t *data, size_t size)
{
    const uint8_t *packet = memmem(data, size, &(uint32_t){FT_CTF_MAGIC}, sizeof(uint32_t));
    return packet ? (size_t)(packet - data) : size;
}

static void write_operations(const char *folder, int processes, const uint8_t *stream, size_t size)
{
    for (int number = 0; size > 0 && number < processes; number++) {
        g_autofree char *path = g_strdup_printf("%s/%d.1" FT_OPERATIONS_SUFFIX, folder, number);
        g_file_set_contents_full(path, (const char *)stream, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    }
}

static void export_all(const struct run *run)
{
    struct output output;
    g_assert_true(output_open(&output, "/dev/null", NULL));
    export_perfetto(&output, run);
    g_auto(GStrv) tables = g_strsplit(csv_table_names(), ", ", -1);
    for (char **table = tables; *table; table++)
        export_csv(&output, run, *table);
    output_close(&output, NULL);
}

static void discard(json_t *document)
{
    g_assert_nonnull(document);
    json_decref(document);
}

static void explain(const struct run *run, struct page *page)
{
    AUTO(why) why = why_build(run);
    why_text(why, page, WHY_EVERYTHING);
    why_text(why, page, WHY_SCREEN);
    discard(why_json(why));
    AUTO(timing) timing = timing_build(run, &(struct timing_options){.why = why});
    timing_text(timing, page, true);
    discard(timing_json(timing, true));
    discard(report_data(timing));
}

/* With itself, and as many launches as let every check run. */
static void compare(const struct run *run, struct page *page)
{
    AUTO(launch) launch = launch_summarise(run);
    g_autoptr(GPtrArray) launches = g_ptr_array_new();
    for (int i = 0; i < 3; i++)
        g_ptr_array_add(launches, launch);
    AUTO(gate) gate = gate_new(launches, launches);
    gate_check_completeness(gate);
    gate_expect_fabrics(gate, FABRIC_BIT(FABRIC_VERBS));
    gate_compare(gate, &(struct comparison){0});
    gate_text(gate, page);
    discard(gate_json(gate));
}

static void anonymise(const struct run *run, const uint8_t *data, size_t size)
{
    AUTO(anonymiser) anonymiser = anonymiser_new();
    anonymiser_learn_run(anonymiser, run);
    anonymise_run_id(anonymiser, run);
    struct ft_record record;
    for (size_t offset = 0; ft_decode_next((const char *)data, size, &offset, &record) == FT_DECODED;)
        anonymise_record(anonymiser, &record);
}

void analyse_events(const uint8_t *data, size_t whole_size)
{
    const size_t size = events_size(data, whole_size);
    g_autofree char *folder = g_build_filename(empty_folder(), "run", "host", NULL);
    g_mkdir_with_parents(folder, 0700);
    struct ft_record record;
    size_t start = 0;
    int processes = 0;
    for (size_t offset = 0, end = 0; ft_decode_next((const char *)data, size, &offset, &record) == FT_DECODED;
         end = offset) {
        if (record.header.id == FT_EVENT_process && end > start && processes < MAX_PROCESSES) {
            write_stream(folder, processes++, data + start, end - start);
            start = record.offset;
        }
    }
    write_stream(folder, processes++, data + start, size - start);
    write_operations(folder, processes, data + size, whole_size - size);

    AUTO(run) run = run_open(folder, NULL);
    if (!run)
        return;
    AUTO(page) page = page_new(-1);
    explain(run, page);
    export_all(run);
    compare(run, page);
    g_assert_true(g_utf8_validate(page->text->str, -1, NULL) && !strchr(page->text->str, '\033'));
    anonymise(run, data, size);
}

static uint64_t awkward_number(GRand *random, uint64_t was)
{
    const uint64_t power = UINT64_C(1) << g_rand_int_range(random, 0, 64);
    const uint64_t choices[] = {0,       1,       2,     UINT64_MAX, INT32_MAX,  INT64_MAX,
                                was + 1, was - 1, power, power - 1,  was ^ power};
    return choices[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))];
}

/* Half the time, one value among the details becomes an awkward one. */
static char *mutate_text(GRand *random, const char *text)
{
    static const char *const values[] = {"",  "0", "-1", "9223372036854775807", "unlimited", ",",
                                         "^", "/", ":",  "1-9999999999"};
    const char *sign = strchr(text + g_rand_int_range(random, 0, (int)strlen(text) + 1), '=');
    if (sign && g_rand_boolean(random))
        return g_strdup_printf("%.*s=%s%s", (int)(sign - text), text,
                               values[g_rand_int_range(random, 0, G_N_ELEMENTS(values))], strchrnul(sign, '\n'));
    char *changed = g_malloc0(MAX_TEXT + 1);
    g_strlcpy(changed, text, MAX_TEXT);
    changed[LLVMFuzzerMutate((uint8_t *)changed, strlen(changed), MAX_TEXT)] = '\0';
    return changed;
}

/* What the record then points to is added to `owned`. */
static void mutate_field(GRand *random, struct ft_record *record, GPtrArray *owned)
{
    const struct ft_event_class *class = ft_event_class(record->header.id);
    const struct ft_field *field = &class->fields[g_rand_int_range(random, 0, (int)class->field_count)];
    void *member = (char *)&record->event + field->offset;
    if (field->type == FT_FIELD_STRING) {
        char **text = member;
        *text = mutate_text(random, *text);
        g_ptr_array_add(owned, *text);
    } else if (field->type == FT_FIELD_WORDS) {
        struct ft_words *words = member;
        uint64_t *items = g_new0(uint64_t, words->length + 1);
        memcpy(items, words->items, words->length * sizeof *items);
        const uint64_t at = g_rand_int(random) % (words->length + 1);
        items[at] = awkward_number(random, items[at]);
        *words = (struct ft_words){items, MAX(words->length, at + 1)};
        g_ptr_array_add(owned, items);
    } else {
        uint64_t number = 0;
        memcpy(&number, member, field->size);
        number = awkward_number(random, number);
        memcpy(member, &number, field->size);
    }
}

/* A kind first and then one of its events, so that the few rows of a kind change as often as the many of another. */
static guint pick(GRand *random, const GArray *records, uint32_t events)
{
    enum { TRIES = 200 };
    for (int i = 0; i < TRIES; i++) {
        const int id = g_rand_int_range(random, 0, FT_EVENT_IDS);
        guint chosen = 0;
        int seen = 0;
        for (guint at = 0; (events >> id & 1) && at < records->len; at++)
            if (g_array_index(records, struct ft_record, at).header.id == id &&
                g_rand_int_range(random, 0, ++seen) == 0)
                chosen = at;
        if (seen)
            return chosen;
    }
    return 0;
}

static void mutate_one(GRand *random, GArray *records, uint32_t events, GPtrArray *owned)
{
    enum { DROP, REPEAT, RETIME, OTHER_THREAD, KINDS_OF_CHANGE = 16 };
    const guint at = pick(random, records, events);
    struct ft_record *record = &g_array_index(records, struct ft_record, at);
    const struct ft_record copy = *record;
    switch (g_rand_int_range(random, 0, KINDS_OF_CHANGE)) {
    case DROP:
        g_array_remove_index(records, at);
        break;
    case REPEAT:
        g_array_insert_val(records, g_rand_int(random) % records->len + 1, copy);
        break;
    case RETIME:
        record->header.timestamp = awkward_number(random, record->header.timestamp);
        break;
    case OTHER_THREAD:
        record->header.thread = (uint16_t)awkward_number(random, record->header.thread);
        break;
    default:
        mutate_field(random, record, owned);
    }
}

size_t mutate_events(uint8_t *data, size_t whole_size, size_t max_size, unsigned seed, uint32_t events)
{
    const size_t size = events_size(data, whole_size);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct ft_record));
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    struct ft_record record;
    for (size_t offset = 0; ft_decode_next((const char *)data, size, &offset, &record) == FT_DECODED;)
        g_array_append_val(records, record);
    for (int changes = g_rand_int_range(random, 1, MAX_CHANGES + 1); changes > 0 && records->len > 0; changes--)
        mutate_one(random, records, events, owned);

    g_autoptr(GByteArray) stream = profile_stream_new(0);
    FOR_EACH(const struct ft_record, each, records)
        profile_stream_append(stream, each);
    g_byte_array_append(stream, data + size, (guint)(whole_size - size));
    const size_t new_size = MIN(stream->len - sizeof(struct ft_packet_header), max_size);
    memcpy(data, stream->data + sizeof(struct ft_packet_header), new_size);
    return new_size;
}

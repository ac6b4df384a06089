#include "pack/pack.h"

#include "pack/layout.h"
#include "pack/locations.h"
#include "pack/writer.h"
#include "trace/load.h"
#include "trace/operations.h"
#include "trace/streams.h"
#include "why/why.h"

enum { WHY_COLUMNS = 110, PRIVATE_FOLDER = 0700 };

struct packer {
    struct pack_writer *writer;
    struct packed *packed;
    GHashTable *written;           /* the names so far */
    struct anonymiser *anonymiser; /* or NULL */
    const char *mirror;            /* with an anonymiser: a folder that gets the profiles too, to be diagnosed anew */
    unsigned renamed;              /* how many runs */
    struct run *only_run;          /* kept from the first look, if there is no other */
};

static char *mirror_path(const struct packer *packer, const char *name)
{
    char *path = g_build_filename(packer->mirror, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, PRIVATE_FOLDER);
    return path;
}

static bool is_new(struct packer *packer, const char *name)
{
    return g_hash_table_add(packer->written, g_strdup(name));
}

static bool put_bytes(struct packer *packer, const char *name, const void *bytes, size_t size, GError **error)
{
    g_autofree char *path = packer->mirror ? mirror_path(packer, name) : NULL;
    if (path && !g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return false;
    return pack_put_bytes(packer->writer, name, bytes, size, error);
}

/* An operations stream holds only numbers, so it is the same in an anonymised pack. */
static bool put_operations(struct packer *packer, const char *folder, const char *source, GError **error)
{
    g_autofree char *file = g_path_get_basename(source);
    g_autofree char *name = g_build_filename(folder, file, NULL);
    if (!g_file_test(source, G_FILE_TEST_EXISTS) || !is_new(packer, name))
        return true;
    return pack_put_file(packer->writer, name, source, error);
}

/* Written anew from the schema: whatever else the original says stays behind. */
static bool put_metadata(struct packer *packer, const char *folder, const char *host, const struct process *process,
                         GError **error)
{
    g_autofree char *name = g_build_filename(folder, FT_METADATA_FILE, NULL);
    if (!is_new(packer, name))
        return true;
    g_autofree char *text = metadata_text(host, process->identity.epoch_offset_ns);
    return put_bytes(packer, name, text, strlen(text), error);
}

/* Enough for a reader to say what is wrong with the stream, and nothing of a file that is none. */
static GByteArray *copy_unreadable(const char *path)
{
    struct ft_packet_header header = {0};
    const gssize size = stream_read_at(path, &header, sizeof header, 0, NULL);
    if (header.magic != FT_CTF_MAGIC)
        header = (struct ft_packet_header){0};
    return g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, (guint)MAX(size, 0));
}

/* The events that can be read, without the room that a killed process had reserved. Damage stays visible. */
static GByteArray *copy_profile(const char *path, struct anonymiser *anonymiser)
{
    struct profile_stream source = {0};
    if (!profile_stream_read(&source, path, MAX_PROFILE_BYTES, NULL))
        return copy_unreadable(path);
    GByteArray *copy = profile_stream_new(source.process);
    struct ft_record record;
    enum ft_decoded decoded;
    while ((decoded = profile_stream_next(&source, &record)) == FT_DECODED) {
        if (anonymiser)
            anonymise_record(anonymiser, &record);
        profile_stream_append(copy, &record);
    }
    if (decoded == FT_DECODED_DAMAGE) {
        struct ft_packet_header *header = (struct ft_packet_header *)(void *)copy->data;
        header->packet_bits += 8 * sizeof record.header;
        header->content_bits = header->packet_bits;
    }
    profile_stream_clear(&source);
    return copy;
}

/* `process` is NULL if the stream is unreadable. It is packed all the same, so that the gap is still stated. */
static bool put_process(struct packer *packer, const char *run, const char *path, const struct process *process,
                        GError **error)
{
    g_autofree char *source_folder = g_path_get_dirname(path);
    g_autofree char *host_folder = g_path_get_basename(source_folder);
    const char *host = process ? process->host->name : intern(host_folder);
    if (packer->anonymiser)
        host = anonymise_host(packer->anonymiser, host);
    g_autofree char *folder = g_build_filename(run, packer->anonymiser ? host : host_folder, NULL);
    g_autofree char *file = g_path_get_basename(path);
    g_autofree char *name = g_build_filename(folder, file, NULL);
    if (!is_new(packer, name))
        return true;

    g_autoptr(GByteArray) profile = copy_profile(path, packer->anonymiser);
    if (!put_bytes(packer, name, profile->data, profile->len, error))
        return false;
    if (!process)
        return true;
    FOR_EACH(const struct thread, thread, process->threads) {
        g_autofree char *operations = operations_path(process, thread);
        if (operations && !put_operations(packer, folder, operations, error))
            return false;
    }
    return put_metadata(packer, folder, host, process, error);
}

static bool put_why(struct packer *packer, const char *id, const struct why *why, GError **error)
{
    AUTO(page) page = page_new(-1);
    page->width = WHY_COLUMNS;
    page->colour = false;
    why_text(why, page, WHY_SCREEN);
    g_autofree char *name = g_build_filename(id, PACK_WHY_FILE, NULL);
    return pack_put_bytes(packer->writer, name, page->text->str, page->text->len, error);
}

/* What a diagnosis concludes, without its words. */
static char *conclusions(const struct why *why)
{
    g_autoptr(GString) text = g_string_new("");
    FOR_EACH_POINTER(const struct finding, finding, why->findings)
        g_string_append_printf(
            text, "%s (%s, %s, ranks %s); ", cause_id(finding->cause), severity_id(finding->severity),
            finding->confidence == CONFIRMED ? "confirmed" : "suspected", ranks_text(&finding->ranks));
    return text->len ? g_strndup(text->str, text->len - strlen("; ")) : g_strdup("none");
}

/* The text is made from the anonymised run, and so can give nothing away that the run does not. */
static bool put_anonymous_why(struct packer *packer, const char *id, const char *original_id, const char *before,
                              GError **error)
{
    g_autofree char *folder = g_build_filename(packer->mirror, id, NULL);
    AUTO(run) run = run_open(folder, error);
    if (!run)
        return false;
    AUTO(why) why = why_build(run);
    g_autofree char *after = conclusions(why);
    if (!same_text(before, after))
        g_ptr_array_add(packer->packed->warnings,
                        (void *)intern_printf("the findings of %s were %s, but anonymised they are %s", original_id,
                                              before, after));
    return put_why(packer, id, why, error);
}

/* Runs in different places may have been given one name, and in one folder they would be read as one run. */
static const char *unused_id(struct packer *packer, const char *id)
{
    const char *unused = id;
    while (!is_new(packer, unused))
        unused = intern_printf("%u-%s", ++packer->renamed, id);
    return unused;
}

static bool put_streams(struct packer *packer, const char *id, const struct stored_run *stored, const struct run *run,
                        GError **error)
{
    g_autoptr(GHashTable) processes = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_POINTER(struct process, process, run->processes)
        g_hash_table_insert(processes, process->path, process);
    FOR_EACH_POINTER(const char, path, stored->profiles)
        if (!put_process(packer, id, path, g_hash_table_lookup(processes, path), error))
            return false;
    return true;
}

static bool put_run(struct packer *packer, const struct stored_run *stored, GError **error)
{
    AUTO(run) run = packer->only_run ? g_steal_pointer(&packer->only_run) : run_load(stored, error);
    if (!run)
        return false;
    const char *id = unused_id(packer, packer->anonymiser ? anonymise_run_id(packer->anonymiser, run) : run->id);
    g_ptr_array_add(packer->packed->runs, (void *)id);
    if (!put_streams(packer, id, stored, run, error))
        return false;
    AUTO(why) why = why_build(run);
    if (!packer->anonymiser)
        return put_why(packer, id, why, error);

    g_autofree char *before = conclusions(why);
    g_clear_pointer(&why, why_free); /* One large run in memory is enough. */
    g_clear_pointer(&run, run_free);
    return put_anonymous_why(packer, id, stored->id, before, error);
}

/* A first look at every run: a name in one may turn up in another's log. */
static bool put_sites(struct packer *packer, const GPtrArray *runs, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    AUTO(run) run = NULL;
    FOR_EACH_POINTER(const struct stored_run, stored, runs) {
        g_clear_pointer(&run, run_free);
        if (!(run = run_load(stored, error)))
            return false;
        locations_collect(run, seen, sites);
        if (packer->anonymiser)
            anonymiser_learn_run(packer->anonymiser, run);
    }
    if (packer->anonymiser)
        anonymiser_learn_sites(packer->anonymiser, sites);
    g_autoptr(GString) text = locations_write(sites, packer->anonymiser);
    if (!locations_read(text->str, text->len, error) ||
        !pack_put_bytes(packer->writer, PACK_SITES_FILE, text->str, text->len, error))
        return false;
    if (runs->len == 1)
        packer->only_run = g_steal_pointer(&run);
    return true;
}

struct packed *pack_create(const char *trace, const char *file, bool anonymise, GError **error)
{
    g_autoptr(GPtrArray) runs = find_runs(trace, error);
    AUTO(pack_writer) writer = runs ? pack_writer_open(file, error) : NULL;
    const char *mirror = writer && anonymise ? scratch_folder(error) : NULL;
    if (!writer || (anonymise && !mirror))
        return NULL;

    AUTO(packed) packed = g_new(struct packed, 1);
    *packed = (struct packed){g_ptr_array_new(), g_ptr_array_new()};
    AUTO(anonymiser) anonymiser = anonymise ? anonymiser_new() : NULL;
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct packer packer = {writer, packed, written, anonymiser, mirror};
    if (!put_sites(&packer, runs, error))
        return NULL;
    FOR_EACH_POINTER(const struct stored_run, stored, runs)
        if (!put_run(&packer, stored, error))
            return NULL;
    return pack_writer_finish(writer, &packed->bytes, error) ? g_steal_pointer(&packed) : NULL;
}

void packed_free(struct packed *packed)
{
    g_ptr_array_unref(packed->runs);
    g_ptr_array_unref(packed->warnings);
    g_free(packed);
}

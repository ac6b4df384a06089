#include "render/output.h"

#include "render/json.h"

#include <stdio.h>

enum { BUFFER_BYTES = 1 << 16 };

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool give_up(struct output *output, GError **error)
{
    fail(error, "cannot write %s: %s", intern(output->path), intern(output->error->message));
    g_clear_error(&output->error);
    return false;
}

bool output_open(struct output *output, const char *path, GError **error)
{
    *output = (struct output){.path = path};
    if (!is_standard_output(path)) {
        g_autoptr(GFile) file = g_vfs_get_file_for_path(g_vfs_get_local(), path);
        const bool is_device = g_file_query_file_type(file, G_FILE_QUERY_INFO_NONE, NULL) == G_FILE_TYPE_SPECIAL;
        GFileOutputStream *stream = is_device ? g_file_append_to(file, G_FILE_CREATE_NONE, NULL, &output->error)
                                              : g_file_replace(file, NULL, false, 0, NULL, &output->error);
        if (!stream)
            return give_up(output, error);
        output->stream = G_OUTPUT_STREAM(stream);
    }
    output->text = g_string_new(NULL);
    return true;
}

static void flush(struct output *output)
{
    const GString *text = output->text;
    if (output->error)
        return;
    if (output->stream)
        g_output_stream_write_all(output->stream, text->str, text->len, NULL, NULL, &output->error);
    else if (fwrite(text->str, 1, text->len, stdout) != text->len || fflush(stdout) != 0)
        fail(&output->error, "%s", g_strerror(errno));
}

bool output_drain(struct output *output)
{
    if (output->text->len >= BUFFER_BYTES) {
        flush(output);
        g_string_truncate(output->text, 0);
    }
    return !output->error;
}

void output_add_number(struct output *output, const char *before, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    char *const end = digits + sizeof digits, *start = end;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(g_string_append(output->text, before), start, end - start);
}

bool output_close(struct output *output, GError **error)
{
    flush(output);
    g_string_free(output->text, true);
    if (output->stream) {
        /* A cancelled close leaves the old file in place. */
        g_autoptr(GCancellable) cancellable = g_cancellable_new();
        if (output->error)
            g_cancellable_cancel(cancellable);
        g_output_stream_close(output->stream, cancellable, output->error ? NULL : &output->error);
        g_object_unref(output->stream);
    }
    return output->error ? give_up(output, error) : true;
}

void output_announce(const char *path, const struct run *run, bool json)
{
    if (is_standard_output(path)) {
        FOR_EACH_POINTER(const char, note, run->notes)
            fprintf(stderr, "fabtrace: %s\n", note);
        return;
    }
    if (json) {
        json_t *document = json_document(run);
        json_object_set_new(document, "file", json_string(intern(path)));
        json_print(document);
        return;
    }
    printf("Wrote %s from %s\n", intern(path), run->id);
    FOR_EACH_POINTER(const char, note, run->notes)
        printf("%s\n", note);
}

/* fabtrace pack: one compressed file with all the runs of a trace. */
#include "pack/pack.h"
#include "commands/command.h"
#include "render/json.h"

#include <stdio.h>
#include <unistd.h>

static const char examples[] = "  fabtrace pack 81234 --anonymise -o ticket.tar.gz\n"
                               "  fabtrace pack baseline-runs -o baseline.tar.gz";

static void print_summary(const struct packed *packed, const char *file, bool anonymised)
{
    enum { MAX_RUNS_NAMED = 10 };
    AUTO(page) page = page_new(STDOUT_FILENO);
    page_line(page, 0, STYLE_STRONG, "%s: %s, %s%s", intern(file), format_plural(packed->runs->len, "run"),
              format_bytes((double)packed->bytes), anonymised ? ", anonymised" : "");
    for (guint i = 0; i < MIN(packed->runs->len, MAX_RUNS_NAMED); i++)
        page_line(page, 2, STYLE_PLAIN, "%s", (const char *)packed->runs->pdata[i]);
    if (packed->runs->len > MAX_RUNS_NAMED)
        page_line(page, 2, STYLE_FAINT, "and %u more", packed->runs->len - MAX_RUNS_NAMED);
    command_print(page);
}

int command_pack(int argc, char **argv)
{
    g_autofree char *file = NULL;
    gboolean anonymise = false;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &file, "The .tar.gz to write", "FILE"},
        {"anonymise", 0, 0, G_OPTION_ARG_NONE, &anonymise, "Replace names, addresses, paths and symbols", NULL},
        {"anonymize", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &anonymise, NULL, NULL},
        {NULL},
    };
    struct command_line line = {.options = options, .examples = examples, .max_operands = 1};
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    if (!file || same_text(file, "-"))
        return command_refuse("pack needs -o FILE");
    GError *error = NULL;
    AUTO(packed) packed = pack_create(line.operands[0], file, anonymise, &error);
    if (!packed)
        return command_error(error);

    FOR_EACH_POINTER(const char, warning, packed->warnings)
        fprintf(stderr, "fabtrace: warning: %s\n", warning);
    if (line.json) {
        json_t *document = json_document(NULL);
        json_object_update_new(document,
                               json_pack("{ss sI sb so so}", "file", intern(file), "bytes", (json_int_t)packed->bytes,
                                         "anonymised", anonymise, "runs", json_strings(packed->runs), "warnings",
                                         json_strings(packed->warnings)));
        json_print(document);
    } else {
        print_summary(packed, file, anonymise);
    }
    return EXIT_DONE;
}

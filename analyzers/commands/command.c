#include "commands/command.h"

#include <stdio.h>
#include <stdlib.h>

#define SHIM_FILE "libfabtrace.so"

static const struct usage_text {
    const char *name, *operands, *summary;
} usages[] = {
#define USAGE_ENTRY(name, operands, summary) {#name, operands, summary},
    COMMANDS(USAGE_ENTRY)};

static GOptionContext *describe(const struct command_line *line, const char *name)
{
    const struct usage_text *usage = usages;
    while (!same_text(usage->name, name))
        usage++;
    g_set_prgname(intern_printf("fabtrace %s", name));
    GOptionContext *context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, intern_printf("%s.", usage->summary));
    g_autofree char *examples = line->examples ? g_strconcat("Examples:\n", line->examples, NULL) : NULL;
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, line->max_operands < 0);
    if (line->options)
        g_option_context_add_main_entries(context, line->options, NULL);
    return context;
}

/* Here, since GLib's own help would have its ellipsis mangled in the C locale. */
G_GNUC_NORETURN static void print_help(GOptionContext *context)
{
    char *help = g_option_context_get_help(context, TRUE, NULL);
    fputs(help, stdout);
    g_free(help);
    exit(EXIT_DONE);
}

bool command_parse(struct command_line *line, int argc, char **argv)
{
    const char *name = argv[0];
    gboolean json = FALSE, help = FALSE;
    const GOptionEntry common[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = describe(line, name);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, common, NULL);

    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        command_refuse("%s; see fabtrace %s --help", error->message, name);
        return false;
    }
    if (help)
        print_help(context);
    argv[argc] = NULL;
    line->json = json;
    line->operands = argv + 1 + same_text(argv[1], "--");

    const int count = (int)g_strv_length(line->operands);
    if (count < line->min_operands)
        command_refuse("%s needs more arguments; see fabtrace %s --help", name, name);
    else if (line->max_operands >= 0 && count > line->max_operands)
        command_refuse("unexpected argument \"%s\"; see fabtrace %s --help", line->operands[line->max_operands], name);
    else
        return true;
    return false;
}

int command_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "fabtrace: %s\n", intern_vprintf(format, arguments));
    va_end(arguments);
    return EXIT_BAD_INPUT;
}

int command_error(GError *error)
{
    command_refuse("%s", error->message);
    g_error_free(error);
    return EXIT_BAD_INPUT;
}

void command_print(const struct page *page)
{
    fputs(page->text->str, stdout);
}

char *command_shim_path(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    /* A build tree, then an installed one. */
    const char *const places[] = {SHIM_FILE, FT_LIBDIR_FROM_BINDIR "/" SHIM_FILE};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    fail(error, "cannot find " SHIM_FILE " in %s or %s/" FT_LIBDIR_FROM_BINDIR, folder, folder);
    return NULL;
}

#include "render/export.h"
#include "commands/command.h"
#include "trace/load.h"

static int export_run(const struct command_line *line, const char *format, const char *table, const char *path)
{
    const bool csv = format && g_ascii_strcasecmp(format, "csv") == 0;
    if (!format)
        return command_refuse("export needs --format perfetto or --format csv");
    if (!csv && g_ascii_strcasecmp(format, "perfetto") != 0)
        return command_refuse("there is no format \"%s\"; the formats are perfetto and csv", intern(format));
    if (table && !csv)
        return command_refuse("--table goes with --format csv");
    if (table && !csv_has_table(table))
        return command_refuse("there is no table \"%s\"; the tables are %s", intern(table), csv_table_names());
    if (!path)
        return command_refuse("export needs -o FILE, or -o - for standard output");

    GError *error = NULL;
    struct output output;
    AUTO(run) run = run_open(line->operands[0], &error);
    if (!run || !output_open(&output, path, &error))
        return command_error(error);
    if (csv)
        export_csv(&output, run, table ? table : "operations");
    else
        export_perfetto(&output, run);
    if (!output_close(&output, &error))
        return command_error(error);
    output_announce(path, run, line->json);
    return EXIT_DONE;
}

int command_export(int argc, char **argv)
{
    g_autofree char *format = NULL;
    g_autofree char *table = NULL;
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "perfetto or csv", "FORMAT"},
        {"table", 0, 0, G_OPTION_ARG_FILENAME, &table, intern_printf("For csv: %s", csv_table_names()), "NAME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The file to write, or - for standard output", "FILE"},
        {0},
    };
    struct command_line line = {
        .options = options,
        .examples = "  fabtrace export --format perfetto -o timeline.json\n"
                    "  fabtrace export --format csv --table sizes -o sizes.csv",
        .max_operands = 1,
    };
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    return export_run(&line, format, table, path);
}

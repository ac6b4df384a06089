#include "render/report.h"
#include "commands/command.h"
#include "render/output.h"
#include "trace/load.h"

int command_report(int argc, char **argv)
{
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The file to write, or - for standard output", "FILE"},
        {0},
    };
    struct command_line line = {.options = options, .examples = "  fabtrace report -o report.html", .max_operands = 1};
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    if (!path)
        return command_refuse("report needs -o FILE.html");

    GError *error = NULL;
    AUTO(run) run = run_open(line.operands[0], &error);
    if (!run)
        return command_error(error);
    AUTO(why) why = why_build(run);
    AUTO(balance) balance = balance_match(run);
    AUTO(timing) timing = timing_build(run, &(struct timing_options){.why = why, .balance = balance});

    struct output output;
    if (!output_open(&output, path, &error))
        return command_error(error);
    report_html(timing, output.text);
    if (!output_close(&output, &error))
        return command_error(error);
    output_announce(path, run, line.json);
    return EXIT_DONE;
}

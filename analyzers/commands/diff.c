/* fabtrace diff: what changed between two runs. */
#include "compare/diff.h"
#include "commands/command.h"
#include "render/json.h"

#include <unistd.h>

static const char examples[] = "  fabtrace diff yesterday.tar.gz fabtrace-traces\n"
                               "  fabtrace diff 81234 81301        # two job ids";

int command_diff(int argc, char **argv)
{
    gboolean all = false;
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "Show every change, not only the first few of each kind", NULL},
        {NULL},
    };
    struct command_line line = {.options = options, .examples = examples, .min_operands = 2, .max_operands = 2};
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    GError *error = NULL;
    AUTO(launch) a = launch_open(line.operands[0], &error);
    AUTO(launch) b = a ? launch_open(line.operands[1], &error) : NULL;
    if (!b)
        return command_error(error);

    g_autoptr(GArray) differences = diff_traits(a, b);
    diff_add_times(differences, a, b);
    if (line.json) {
        json_print(diff_json(differences, a, b));
    } else {
        AUTO(page) page = page_new(STDOUT_FILENO);
        diff_text(differences, a, b, all, page);
        command_print(page);
    }
    return EXIT_DONE;
}

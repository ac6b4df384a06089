#include "commands/command.h"

#include "render/json.h"
#include "trace/load.h"
#include "why/why.h"

#include <unistd.h>

int command_why(int argc, char **argv)
{
    gboolean everything = FALSE;
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &everything, "Show every candidate, finding and error, with stacks", NULL},
        G_OPTION_ENTRY_NULL,
    };
    struct command_line line = {
        .options = options,
        .examples = "  fabtrace why                 the newest run\n"
                    "  fabtrace why 4711            the run of job 4711\n"
                    "  fabtrace why --all job.tar.gz\n",
        .max_operands = 1,
    };
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    GError *error = NULL;
    AUTO(run) run = run_open(line.operands[0], &error);
    if (!run)
        return command_error(error);

    AUTO(why) why = why_build(run);
    if (line.json) {
        json_print(why_json(why));
    } else {
        AUTO(page) page = page_new(STDOUT_FILENO);
        why_text(why, page, everything ? WHY_EVERYTHING : WHY_SCREEN);
        command_print(page);
    }
    return EXIT_DONE;
}

#include "time/time.h"
#include "commands/command.h"
#include "render/time_json.h"
#include "trace/load.h"

#include <fnmatch.h>
#include <unistd.h>

struct filters {
    char **ranks, **hosts, **layers, **operations;
    struct ranks wanted_ranks;
};

static void filters_clear(struct filters *filters)
{
    g_strfreev(filters->ranks);
    g_strfreev(filters->hosts);
    g_strfreev(filters->layers);
    g_strfreev(filters->operations);
    ranks_clear(&filters->wanted_ranks);
}

/* Makes `--layer a,b` the same as `--layer a --layer b`. */
static void split_at_commas(char ***values)
{
    if (!*values)
        return;
    g_autofree char *joined = g_strjoinv(",", *values);
    g_strfreev(*values);
    *values = g_strsplit(joined, ",", -1);
    for (char **value = *values; *value; value++)
        g_strstrip(*value);
}

static bool parse_layers(char **names, unsigned *layers, GError **error)
{
    for (char **name = names; name && *name; name++) {
        g_autoptr(GString) known = g_string_new(NULL);
        unsigned found = 0;
        for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++) {
            g_string_append_printf(known, "%s%s", layer ? ", " : "", ft_layer_name(layer));
            if (g_ascii_strcasecmp(*name, ft_layer_name(layer)) == 0)
                found = FT_LAYER_BIT(layer);
        }
        if (!found)
            return fail(error, "there is no layer \"%s\"; the layers are %s", intern(*name), known->str);
        *layers |= found;
    }
    return true;
}

static bool parse_filters(struct filters *filters, struct timing_options *options, GError **error)
{
    split_at_commas(&filters->hosts);
    split_at_commas(&filters->layers);
    split_at_commas(&filters->operations);
    options->operations = filters->operations;
    for (char **ranks = filters->ranks; ranks && *ranks; ranks++)
        if (!ranks_parse(&filters->wanted_ranks, *ranks, error))
            return false;
    return parse_layers(filters->layers, &options->layers, error);
}

static bool is_wanted(const struct process *process, void *data)
{
    const struct filters *filters = data;
    if (filters->ranks && !ranks_contain(&filters->wanted_ranks, process->rank))
        return false;
    for (char **host = filters->hosts; host && *host; host++)
        if (same_text(*host, process->host->name) || fnmatch(*host, process->host->name, FNM_CASEFOLD) == 0)
            return true;
    return !filters->hosts;
}

/* The names of those of two options that have values. */
static const char *given(char **first, const char *first_name, char **second, const char *second_name)
{
    return first && second ? intern_printf("%s and %s", first_name, second_name) : first ? first_name : second_name;
}

static bool select_processes(struct run *run, struct filters *filters, GError **error)
{
    if (!filters->ranks && !filters->hosts)
        return true;
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        if (is_wanted(process, filters)) {
            run_select(run, is_wanted, filters);
            return true;
        }
    }
    return fail(error, "no traced rank of %s matches %s; it has %s on %s, the first being %s", run->id,
                given(filters->ranks, "--rank", filters->hosts, "--host"), format_plural((uint64_t)run->ranks, "rank"),
                format_plural(run->hosts->len, "host"), ((const struct host *)run->hosts->pdata[0])->name);
}

static int show_time(const struct command_line *line, struct filters *filters, bool everything)
{
    GError *error = NULL;
    struct timing_options options = {.every_pair = everything};
    if (!parse_filters(filters, &options, &error))
        return command_error(error);
    AUTO(run) run = run_open(line->operands[0], &error);
    if (!run)
        return command_error(error);

    /* Who waited for whom is a question about all the ranks, whichever are shown. */
    AUTO(why) why = why_build(run);
    AUTO(balance) balance = balance_match(run);
    if (!select_processes(run, filters, &error))
        return command_error(error);
    options.why = why;
    options.balance = balance;
    AUTO(timing) timing = timing_build(run, &options);
    if ((filters->layers || filters->operations) && !timing->operations->len)
        return command_refuse("no operation of %s matches %s; `fabtrace time --all` lists them", run->id,
                              given(filters->layers, "--layer", filters->operations, "--operation"));

    if (line->json) {
        timing_print_json(timing, everything);
        return EXIT_DONE;
    }
    AUTO(page) page = page_new(STDOUT_FILENO);
    timing_text(timing, page, everything);
    command_print(page);
    return EXIT_DONE;
}

int command_time(int argc, char **argv)
{
    __attribute__((cleanup(filters_clear))) struct filters filters = {0};
    gboolean everything = false;
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &everything, "List every operation, size, site, peer and rank", NULL},
        {"rank", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters.ranks, "Only these ranks, such as 0-3,8", "RANKS"},
        {"host", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters.hosts, "Only ranks on these hosts", "NAMES"},
        {"layer", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters.layers, "Only operations of these layers", "NAMES"},
        {"operation", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters.operations, "Only these operations", "NAMES"},
        {0},
    };
    struct command_line line = {
        .options = options,
        .examples = "  fabtrace time\n"
                    "  fabtrace time --rank 0-3 --layer libfabric\n"
                    "  fabtrace time --all --operation 'MPI_*send,MPI_Recv'",
        .max_operands = 1,
    };
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    return show_time(&line, &filters, everything);
}

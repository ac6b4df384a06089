/* Reads Open MPI's selection of components from its log, and the settings that steer it. */
#include "why/layers/mpi.h"

#include <stdio.h>
#include <string.h>

enum { WORD_SIZE = 64 };

const struct component cm_without_mtl = {"pml", "cm", .failed = true};

bool is_open_mpi(const struct process *process)
{
    return same_text(process_detail(process, "mpi", "library", "abi"), "open-mpi");
}

static const char *after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

/* A complaint starts with the source file and line that it came from. */
static const char *complaint_of(const char *line)
{
    const char *source = strstr(line, ".c:");
    const char *rest = source ? strchr(source, ' ') : NULL;
    return rest ? intern(rest + 1) : line;
}

static void read_start(struct selection *selection, const char *rest)
{
    char framework[WORD_SIZE];
    char name[WORD_SIZE];
    if (selection->count < MAX_COMPONENTS && sscanf(rest, "%63s component %63s", framework, name) == 2 &&
        list_has("pml,mtl,btl", framework))
        selection->components[selection->count++] = (struct component){intern(framework), intern(name)};
}

/* Components nest: a pml initialises its mtl or btls before it answers. */
static struct component *innermost_undecided(struct selection *selection)
{
    for (size_t i = selection->count; i-- > 0;)
        if (!selection->components[i].works && !selection->components[i].failed)
            return &selection->components[i];
    return NULL;
}

static void read_line(struct selection *selection, const char *line)
{
    struct component *current = innermost_undecided(selection);
    const char *rest;
    if ((rest = after(line, "select: initializing "))) {
        read_start(selection, rest);
    } else if ((rest = after(line, "selected ")) && strstr(rest, " best priority ")) {
        selection->pml = intern_printf("%.*s", (int)strcspn(rest, " "), rest);
    } else if (current && after(line, "select: init ")) {
        current->failed = strstr(line, "failure") != NULL;
        current->works = !current->failed;
        if ((rest = after(line, "select: init returned priority ")))
            current->priority = (int)g_ascii_strtoll(rest, NULL, 10);
    } else if (current && !after(line, "select: ")) {
        current->complaint = line;
    }
}

void open_mpi_selection(const struct process *process, struct selection *selection)
{
    selection->count = 0;
    selection->pml = selection->mtl = NULL;
    FOR_EACH(const struct log_line, line, process->logs)
        if (line->layer == FT_LAYER_MPI && line->level == FT_LOG_INFO)
            read_line(selection, line->text);
    for (size_t i = 0; i < selection->count && same_text(selection->pml, "cm"); i++)
        if (selection->components[i].works && same_text(selection->components[i].framework, "mtl"))
            selection->mtl = selection->components[i].name;

    const struct fact *fact = process_fact(process, "mpi", "selection");
    if (fact && detail(fact->details, "pml")) {
        selection->pml = detail(fact->details, "pml");
        selection->mtl = detail(fact->details, "mtl");
    }
}

const struct component *selection_find(const struct selection *selection, const char *framework, const char *name)
{
    for (size_t i = 0; i < selection->count; i++)
        if (same_text(selection->components[i].framework, framework) && same_text(selection->components[i].name, name))
            return &selection->components[i];
    return NULL;
}

const char *component_failure(const struct process *process, const struct component *component)
{
    const char *complaint = component->complaint ? complaint_of(component->complaint) : NULL;
    if (complaint && strstr(complaint, "support level is none"))
        return "none of UCX's transports and devices is in pml_ucx_tls and pml_ucx_devices (\"support level is none\")";
    if (complaint)
        return intern_printf("it said \"%s\"", complaint);
    if (same_text(component->name, "cm"))
        return "it needs an mtl, and none could be used";
    if ((same_text(component->name, "vader") || same_text(component->name, "sm")) && process->host->processes->len == 1)
        return "there is no other rank on the host";
    if (same_text(component->name, "openib") && !process_rdma_device(process, NULL))
        return "there is no RDMA device on the host";
    if (same_text(component->name, "ofi"))
        return "libfabric offered no provider that it accepts";
    return "it failed to initialise";
}

const struct setting *framework_setting(const struct process *process, const char *framework)
{
    char name[WORD_SIZE];
    g_snprintf(name, sizeof name, "OMPI_MCA_%s", framework);
    const struct setting *setting = user_setting(process, name);
    return setting && *setting->value ? setting : NULL;
}

bool setting_is_exclusion(const struct setting *setting)
{
    return setting->value[0] == '^';
}

GStrv framework_names(const struct setting *setting)
{
    GStrv names = g_strsplit(setting->value + strspn(setting->value, "^"), ",", -1);
    for (char **name = names; *name; name++)
        g_strstrip(*name);
    return names;
}

const struct setting *component_excluded_by(const struct process *process, const char *framework, const char *name)
{
    const struct setting *setting = framework_setting(process, framework);
    if (!setting)
        return NULL;
    g_auto(GStrv) names = framework_names(setting);
    /* Open MPI 5 renamed vader, and takes either name. */
    const bool listed = g_strv_contains((const char *const *)names, name) ||
                        (same_text(name, "sm") && g_strv_contains((const char *const *)names, "vader"));
    return listed == setting_is_exclusion(setting) ? setting : NULL;
}

const struct setting *setting_that_shuts_out_rdma(const struct process *process, const struct selection *selection)
{
    static const char *const routes[][2] = {{"pml", "ucx"}, {"mtl", "ofi"}, {"btl", "openib"}, {"btl", "ofi"}};
    const struct setting *first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (selection_find(selection, routes[i][0], routes[i][1]))
            return NULL;
        first = first ? first : component_excluded_by(process, routes[i][0], routes[i][1]);
    }
    return first;
}

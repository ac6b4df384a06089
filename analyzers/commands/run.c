/* fabtrace run: launch a command under the shim, once or many times, alone or in turns with a baseline. */
#include "commands/command.h"
#include "commands/run_child.h"
#include "commands/run_lttng.h"
#include "commands/run_verdict.h"
#include "launch_id.h"

#include <stdio.h>
#include <sys/wait.h>

static const char examples[] =
    "  fabtrace run -- mpirun -n 4 ./app\n"
    "  fabtrace run --repeat 10 -o baseline -- mpirun -n 4 ./app\n"
    "  fabtrace run --repeat 10 -o ci --against 'mpirun -n 4 old/app' -- mpirun -n 4 new/app";

/* A command and where its launches go. */
struct side {
    char *const *words;
    struct started_launch latest;
};

struct plan {
    struct side sides[2]; /* the baseline, if there is one, comes first */
    int side_count, repeat;
    const char *name; /* FABTRACE_RUN, or its stem when there are several launches */
};

static char **with_prefix(char **environment, const char *variable, const char *entry)
{
    const char *others = g_environ_getenv(environment, variable);
    g_autofree char *value = others && *others ? g_strconcat(entry, ":", others, NULL) : g_strdup(entry);
    return g_environ_setenv(environment, variable, value, true);
}

/* The shim goes first, and chains to the user's own preloads. */
static char **with_shim(char **environment, const char *shim)
{
    const char *preloads = g_environ_getenv(environment, "LD_PRELOAD");
    g_auto(GStrv) entries = g_strsplit_set(preloads ? preloads : "", ": ", -1);
    g_autofree char *name = g_path_get_basename(shim);
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *entry_name = g_path_get_basename(*entry);
        if (same_text(entry_name, name))
            return environment;
    }
    if (!strchr(shim, ' '))
        return with_prefix(environment, "LD_PRELOAD", shim);
    /* The loader splits LD_PRELOAD at spaces, but not its search path. */
    g_autofree char *folder = g_path_get_dirname(shim);
    return with_prefix(with_prefix(environment, "LD_LIBRARY_PATH", folder), "LD_PRELOAD", name);
}

static bool launch(struct side *side, const char *name, const char *shim, int *wait_status, GError **error)
{
    side->latest.name = name;
    side->latest.program = side->words[0];
    g_auto(GStrv) environment = with_shim(g_get_environ(), shim);
    environment = g_environ_setenv(environment, "FABTRACE_DIR", side->latest.folder, true);
    environment = g_environ_setenv(environment, "FABTRACE_RUN", name, true);
    return child_run(side->words, environment, wait_status, error);
}

/*
 * Stops at the first launch that fails, and returns the side that ran last. The order is AB BA AB..., so that neither
 * a drift nor running second favours a side.
 */
static struct side *launch_all(struct plan *plan, const char *shim, int *wait_status, GError **error)
{
    const int launches = plan->repeat * plan->side_count;
    struct side *side = NULL;
    for (int i = 0; i < launches; i++) {
        side = &plan->sides[(i + 1) / 2 % plan->side_count];
        const char *name = launches == 1 ? plan->name : intern_printf("%s.%d", plan->name, i + 1);
        if (!launch(side, name, shim, wait_status, error))
            return NULL;
        if (*wait_status != 0 || child_interruption()) {
            /* An unfinished series must not look like a finished one. */
            if (*wait_status == 0 && i + 1 < launches)
                *wait_status = W_EXITCODE(0, child_interruption());
            if (launches > 1)
                fprintf(stderr, "fabtrace: stopped after launch %d of %d, in %s\n", i + 1, launches,
                        intern(side->latest.folder));
            break;
        }
    }
    return side;
}

static void print_next_step(const struct plan *plan)
{
    g_autofree char *first = g_shell_quote(plan->sides[0].latest.folder);
    if (plan->side_count == 1) {
        fprintf(stderr, "\nRecorded %d launches. To keep them as a baseline: fabtrace pack %s -o baseline.tar.gz\n",
                plan->repeat, intern(first));
        return;
    }
    g_autofree char *second = g_shell_quote(plan->sides[1].latest.folder);
    fprintf(stderr, "\nRecorded %d a side. To compare them: fabtrace check --baseline %s --candidate %s\n",
            plan->repeat, intern(first), intern(second));
}

static int carry_out(struct plan *plan, const char *lttng_folder, bool json)
{
    GError *error = NULL;
    g_autofree char *shim = command_shim_path(&error);
    if (!shim)
        return command_error(error);
    if (strchr(shim, ':'))
        return command_refuse("%s cannot be preloaded: the loader splits paths at ':'", shim);

    child_hold_signals();
    struct lttng_session *session = lttng_folder ? lttng_session_start(lttng_folder, &error) : NULL;
    if (error)
        fprintf(stderr, "fabtrace: %s; recording without LTTng\n", intern(error->message));
    g_clear_error(&error);
    int wait_status = 0;
    const struct side *last = launch_all(plan, shim, &wait_status, &error);
    if (error)
        command_error(g_steal_pointer(&error));
    const char *lttng_trace = session ? intern(lttng_session_folder(session)) : NULL;
    if (session && !lttng_session_end(session, &error))
        command_error(error);
    child_release_signals();

    const bool complete = wait_status == 0;
    if (last && complete)
        last = &plan->sides[plan->side_count - 1];
    if (last && print_verdict(&last->latest, lttng_trace != NULL, json) && !json) {
        if (lttng_trace)
            fprintf(stderr, "LTTng trace: %s\n", lttng_trace);
        if (complete && plan->repeat * plan->side_count > 1)
            print_next_step(plan);
    }
    return child_exit_alike(wait_status);
}

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = g_getenv(name);
    return value && *value ? value : fallback;
}

/* An LTTng session belongs to no one job, so it goes in the deepest folder that has no %u or %j. */
static char *without_placeholders(const char *folder)
{
    char *plain = g_strdup(folder);
    while (strstr(plain, "%u") || strstr(plain, "%j"))
        *strrchr(plain, '/') = '\0';
    return plain;
}

int command_run(int argc, char **argv)
{
    enum { MAX_REPEAT = 100000 };
    g_autofree char *output = NULL;
    g_autofree char *against = NULL;
    gboolean full = false;
    gboolean lttng = false;
    int repeat = 1;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Record into DIR instead of FABTRACE_DIR", "DIR"},
        {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Also record one event per operation", NULL},
        {"lttng", 0, 0, G_OPTION_ARG_NONE, &lttng, "Also record through an LTTng session", NULL},
        {"repeat", 0, 0, G_OPTION_ARG_INT, &repeat, "Launch N times, stopping at a failure", "N"},
        {"against", 0, 0, G_OPTION_ARG_FILENAME, &against,
         "Launch this shell command in turns with COMMAND, into DIR/baseline and DIR/candidate", "BASELINE"},
        {NULL},
    };
    struct command_line line = {.options = options, .examples = examples, .min_operands = 1, .max_operands = -1};
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    if (repeat < 1 || repeat > MAX_REPEAT)
        return command_refuse("--repeat takes a number from 1 to %d, not %d", MAX_REPEAT, repeat);
    if (against && !*g_strstrip(against))
        return command_refuse("--against needs a command");
    if (full)
        g_setenv("FABTRACE_MODE", "full", true);

    /* Absolute, because the command may change folder. */
    g_autofree char *folder =
        g_canonicalize_filename(output ? output : variable_or("FABTRACE_DIR", FT_DEFAULT_FOLDER), NULL);
    g_autofree char *baseline = g_build_filename(folder, "baseline", NULL);
    g_autofree char *candidate = g_build_filename(folder, "candidate", NULL);
    char *const shell[] = {(char *)"/bin/sh", (char *)"-c", against, NULL};
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strdup(variable_or("FABTRACE_RUN", unique));

    struct plan plan = {.repeat = repeat, .name = name};
    if (against)
        plan.sides[plan.side_count++] = (struct side){shell, {.folder = baseline}};
    plan.sides[plan.side_count++] = (struct side){line.operands, {.folder = against ? candidate : folder}};
    g_autofree char *lttng_folder = lttng ? without_placeholders(folder) : NULL;
    return carry_out(&plan, lttng_folder, line.json);
}

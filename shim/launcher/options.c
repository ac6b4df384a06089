/* A launcher's options that would keep the shim from the ranks, edited before the launcher reads them. */
#include "launcher/forward.h"

#include "core/files.h"
#include "core/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *with_shim_assigned(const char *assignment)
{
    static const char start[] = "LD_PRELOAD=";
    if (!ft_starts_with(assignment, start))
        return NULL;
    char *preloads = ft_with_shim(assignment + strlen(start));
    char *edited = preloads ? ft_format("%s%s", start, preloads) : NULL;
    free(preloads);
    return edited;
}

static char *with_forwarded_names(const char *names)
{
    /* Hydra overlooks the last variable of its environment when it goes through such a list. */
    setenv("FT_LAST_VARIABLE", "", 1);
    return ft_with_forwarded(names, ',');
}

static const struct option {
    const char *name;                 /* without its one or two dashes */
    char *(*edit)(const char *value); /* the new value, or NULL to leave it */
    const char *replacement;          /* for an option without a value: the one with a value that takes its place */
    bool of_srun;
    bool takes_pair; /* also written as two words, NAME VALUE */
} options[] = {
    {"x", with_shim_assigned},
    {"env", with_shim_assigned, .takes_pair = true},
    {"genv", with_shim_assigned, .takes_pair = true},
    {"envlist", with_forwarded_names},
    {"genvlist", with_forwarded_names},
    {"envnone", with_forwarded_names, "envlist"},
    {"genvnone", with_forwarded_names, "genvlist"},
    {"export", ft_srun_export, .of_srun = true},
};

static const struct option *find_option(enum ft_launcher launcher, const char *word)
{
    const char *name = word + strspn(word, "-");
    const size_t length = strcspn(name, "=");
    for (const struct option *option = options; option < options + FT_COUNT(options); option++)
        if (option->of_srun == (launcher == FT_SRUN) && strlen(option->name) == length &&
            strncmp(name, option->name, length) == 0)
            return option;
    return NULL;
}

static void replace(char **word, char *edited)
{
    if (edited)
        *word = edited;
}

/* Edits the option at `words`, which end in NULL, and returns how many further words belong to it. */
static int edit_option(const struct option *option, char **words)
{
    const char *equals = strchr(words[0], '=');
    if (equals || option->replacement) {
        char *value = option->edit(equals ? equals + 1 : "");
        if (value && equals)
            replace(words, ft_format("%.*s=%s", (int)(equals - words[0]), words[0], value));
        else if (value)
            replace(words, ft_format("-%s=%s", option->replacement, value));
        free(value);
        return 0;
    }
    if (!words[1])
        return 0;
    if (option->takes_pair && words[2] && !strchr(words[1], '=')) {
        if (strcmp(words[1], "LD_PRELOAD") == 0)
            replace(&words[2], ft_with_shim(words[2]));
        return 2;
    }
    replace(&words[1], option->edit(words[1]));
    return 1;
}

/*
 * Whether `word` may be the program, whose own arguments must never be edited. Each launcher has hundreds of options,
 * so instead of knowing which take values, this errs on the side of stopping early.
 */
static bool may_be_program(const char *word)
{
    struct stat status;
    if (strchr(word, '/')) {
        const bool is_here = ft_stat(word, &status) == 0;
        return !is_here || (S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR));
    }
    for (const char *folder = ft_or_empty(getenv("PATH"));; folder++) {
        const int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", length, folder, word);
        if (ft_stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return true;
        folder += length;
        if (!*folder)
            return ft_stat(word, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
    }
}

/* How many values follow an option, for the common ones whose values can look like programs; else 0. */
static int values_to_skip(enum ft_launcher launcher, const char *word)
{
    static const char of_mpirun[] = " launcher launcher-exec bootstrap bootstrap-exec rmk wdir wd outfile-pattern "
                                    "errfile-pattern output-filename ";
    static const char of_srun[] = " J job-name p partition A account o output e error D chdir ";
    const char *name = word + strspn(word, "-");
    const size_t length = strlen(name);
    if (launcher != FT_SRUN && length >= 3 && strcmp(name + length - 3, "mca") == 0)
        return 2;
    char listed[NAME_MAX];
    snprintf(listed, sizeof listed, " %s ", name);
    return length && strstr(launcher == FT_SRUN ? of_srun : of_mpirun, listed) ? 1 : 0;
}

void ft_forward_in_options(enum ft_launcher launcher, int argc, char **argv)
{
    bool in_program = false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (strcmp(word, ":") == 0) {
            in_program = false;
        } else if (in_program) {
            continue;
        } else if (*word != '-') {
            in_program = may_be_program(word);
        } else if (strcmp(word, "--") == 0) {
            in_program = true;
        } else {
            const struct option *option = find_option(launcher, word);
            i += option ? edit_option(option, &argv[i]) : values_to_skip(launcher, word);
        }
    }
}

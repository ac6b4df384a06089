/* Gathering the names to replace: the runs' own, and those that their settings and calls mention. */
#include "pack/anonymiser.h"

static void learn(struct anonymiser *anonymiser, enum name_kind kind, const char *name)
{
    names_watch(anonymiser->names, kind, name, names_alias(anonymiser->names, kind, name));
}

static void learn_host(struct anonymiser *anonymiser, const char *host)
{
    if (!*host || strchr(host, '/') || address_disguise(&anonymiser->key, host))
        return;
    g_autofree char *lower = g_ascii_strdown(host, -1);
    g_autofree char *upper = g_ascii_strup(host, -1);
    const char *const spellings[] = {host, lower, upper};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        const char *dot = strchrnul(spellings[i], '.');
        g_autofree char *first = g_strndup(spellings[i], (size_t)(dot - spellings[i]));
        names_watch(anonymiser->names, NAME_HOST, spellings[i], anonymise_host(anonymiser, host));
        names_watch(anonymiser->names, NAME_HOST, first, anonymise_host(anonymiser, first));
    }
    if (strchr(lower, '.'))
        learn(anonymiser, NAME_DOMAIN, strchr(lower, '.') + 1);
}

static void learn_job(struct anonymiser *anonymiser, const char *job)
{
    g_autofree char *number = g_strndup(job, strcspn(job, "."));
    names_watch(anonymiser->names, NAME_JOB, job, anonymise_job(anonymiser, job));
    learn(anonymiser, NAME_JOB, number);
}

static bool is_plain_word(const char *text)
{
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyz")];
}

/* A folder's name is looked for outside paths too, unless it could be any word of a log. */
static void learn_path(struct anonymiser *anonymiser, const char *path)
{
    if (!g_hash_table_add(anonymiser->learnt, (void *)intern(path)) || strlen(path) > PATH_MAX ||
        g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/sys/") || g_str_has_prefix(path, "/proc/"))
        return;
    for (const char *start = path, *end; *start; start = *end ? end + 1 : end) {
        end = strchrnul(start, '/');
        g_autofree char *part = g_strndup(start, (size_t)(end - start));
        g_autofree char *so_far = g_strndup(path, (size_t)(end - path));
        if (strpbrk(part, PATH_ENDS))
            names_watch(anonymiser->odd_paths, NAME_FILE, so_far, "");
        if (is_public_file(part) || is_plain_word(part))
            continue;
        names_watch(anonymiser->names, NAME_FILE, part, anonymise_path(anonymiser, part));
        if (strstr(part, ".so"))
            learn(anonymiser, NAME_FILE, intern_printf("%.*s", (int)(strstr(part, ".so") - part), part));
    }
}

static void learn_paths(struct anonymiser *anonymiser, const char *list)
{
    g_auto(GStrv) paths = g_strsplit_set(list, ":,", -1);
    for (char **path = paths; *path; path++) {
        learn_path(anonymiser, *path);
        if (**path != '/' && **path != '.' && !is_public_file(*path))
            names_watch(anonymiser->names, NAME_FILE, *path, anonymise_path(anonymiser, *path));
    }
}

/* "node[01-04],login2:22", "alice@login1" */
static void learn_hosts(struct anonymiser *anonymiser, const char *list)
{
    if (address_disguise(&anonymiser->key, list))
        return;
    g_auto(GStrv) words = g_strsplit_set(list, " ,;:@[]", -1);
    for (char **word = words; *word; word++)
        if (g_ascii_isalpha(**word) && !is_common_word(*word) && (*word)[strspn(*word, "0123456789abcdef")])
            learn_host(anonymiser, *word);
}

static void learn_user(struct anonymiser *anonymiser, const char *user)
{
    learn(anonymiser, NAME_USER, user);
}

/* What a setting's name says about its value. The first that fits counts. */
static void learn_setting(struct anonymiser *anonymiser, const char *name, const char *value)
{
    static struct {
        struct pattern name;
        void (*learn)(struct anonymiser *anonymiser, const char *value);
    } meanings[] = {
        {{"(?i)(PATH|DIR|(?<!PRO)FILES?|PRELOAD|COMMAND)$"}, learn_paths},
        {{"(?i)JOB_?(NAME|ID)|ACCOUNT|CLUSTER|PARTITION$|RESERVATION|QUEUE$|FABTRACE_RUN"}, learn_job},
        {{"(?i)(USER|USERNAME|LOGNAME)$"}, learn_user},
        {{"(?i)(HOSTS?|HOST_?(NAME|LIST)|NODE_?(NAME|LIST)|_NODES?|_ADDR|_SERVER|COMM_ID|_regex)$"}, learn_hosts},
    };
    if (!value || !g_hash_table_add(anonymiser->learnt, (void *)intern_printf("%s=%s", name, value)))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
        if (pattern_matches(&meanings[i].name, name)) {
            meanings[i].learn(anonymiser, value);
            return;
        }
    }
}

static void learn_details(struct anonymiser *anonymiser, const char *details)
{
    if (!g_hash_table_add(anonymiser->learnt, (void *)details))
        return;
    g_auto(GStrv) lines = g_strsplit(details, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *sign = strchr(*line, '=');
        if (!sign)
            continue;
        const char *value = sign + 1;
        if (*value == '/' && !g_str_has_prefix(*line, "error="))
            learn_paths(anonymiser, value);
        else if (g_str_has_prefix(*line, "node=") || g_str_has_prefix(*line, "host="))
            learn_hosts(anonymiser, value);
        else if (g_str_has_prefix(*line, "program=") && !is_common_word(value))
            learn(anonymiser, NAME_PROGRAM, value);
    }
}

static void learn_facts(struct anonymiser *anonymiser, const GArray *facts)
{
    FOR_EACH(const struct fact, fact, facts) {
        learn_details(anonymiser, fact->details);
        if (same_text(fact->topic, "setting"))
            learn_setting(anonymiser, fact->subject, detail(fact->details, "value"));
        else if (same_text(fact->topic, "resolve"))
            learn_host(anonymiser, fact->subject);
        else if (same_text(fact->topic, "load-failure"))
            learn_paths(anonymiser, fact->subject);
    }
}

static void learn_calls(struct anonymiser *anonymiser, const struct process *process)
{
    FOR_EACH_POINTER(const struct call, call, process->calls) {
        learn_details(anonymiser, call->arguments);
        learn_details(anonymiser, call->results);
        const bool resolves = same_text(call->op->name, "getaddrinfo") || same_text(call->op->name, "gethostbyname");
        if (resolves && detail(call->arguments, "name"))
            learn_host(anonymiser, detail(call->arguments, "name"));
    }
}

void anonymiser_learn_run(struct anonymiser *anonymiser, const struct run *run)
{
    /* These first, so that they get the first numbers, and the stand-ins of their own kinds. */
    FOR_EACH_POINTER(const struct host, host, run->hosts)
        learn_host(anonymiser, host->name);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        learn_user(anonymiser, process->identity.user);
        learn(anonymiser, NAME_PROGRAM, process->identity.program);
        learn_job(anonymiser, process->identity.job);
    }

    FOR_EACH_POINTER(const struct host, host, run->hosts)
        learn_facts(anonymiser, host->facts);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        learn_path(anonymiser, process->identity.executable);
        learn_facts(anonymiser, process->facts);
        learn_calls(anonymiser, process);
    }
}

static bool is_private_function(const struct site *site, const char *function)
{
    const bool in_public_library = strstr(site->module->name, ".so") && is_public_file(site->module->name);
    return function && !in_public_library && !is_public_symbol(function);
}

/* "Mesh::refine(int)" may be logged whole, or as "Mesh::refine", "Mesh" or "refine". */
static void learn_function(struct anonymiser *anonymiser, const char *function)
{
    const char *alias = names_alias(anonymiser->names, NAME_SYMBOL, function);
    g_autofree char *name = g_strndup(function, strcspn(function, "(<"));
    g_auto(GStrv) parts = g_strsplit_set(name, ": ", -1);
    names_watch(anonymiser->names, NAME_SYMBOL, function, alias);
    names_watch(anonymiser->names, NAME_SYMBOL, name, alias);
    for (char **part = parts; *part; part++)
        names_watch(anonymiser->names, NAME_SYMBOL, *part, alias);
}

void anonymiser_learn_sites(struct anonymiser *anonymiser, const GPtrArray *sites)
{
    FOR_EACH_POINTER(const struct site, site, sites) {
        const struct location *location = site_locate(site);
        learn_path(anonymiser, site->module->path);
        if (is_private_function(site, location->function)) {
            learn_function(anonymiser, location->function);
            if (location->file)
                learn_path(anonymiser, location->file);
        }
    }
}

struct location anonymise_location(struct anonymiser *anonymiser, const struct site *site)
{
    struct location location = *site_locate(site);
    if (is_private_function(site, location.function))
        location.function = names_alias(anonymiser->names, NAME_SYMBOL, location.function);
    if (location.file)
        location.file = anonymise_path(anonymiser, location.file);
    return location;
}

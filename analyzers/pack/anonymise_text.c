/* Finding names, paths and addresses in free text. */
#include "pack/anonymiser.h"

#define HEX "[0-9a-fA-F]"
#define LABEL "[A-Za-z0-9-]{1,63}"
#define IPV4 "\\d{1,3}(?:\\.\\d{1,3}){3}"

/* clang-format off */
static struct pattern shapes = {
    /* Only a path's start: not the slash of "cm/ofi", "Gb/sec" or "tcp://", but that of "-L/home/". */
    "(?<path>(?<![\\w/)\\].])(?:~\\w*|\\.\\.?)?/(?=[^/\\s])|(?<=://)/|(?<=\\s|^|=)//|"
        "/(?=(?:home|[uU]sers|scratch|work|projects?|lustre|gpfs|data|mnt|tmp|opt|usr|var)/))"
    "|(?<digits>(?<![0-9a-fA-F]:|\\w)(?:" HEX "{2}(?:(?::" HEX "{2}){5,}|(?:-" HEX "{2}){5})|" HEX "{4}(?::" HEX "{4}){3}|"
        "(?:0x)?" HEX "{32}|0x" HEX "{13,16}|(?=\\d*[a-f])" HEX "{16})(?!:" HEX "|\\w)|(?<=\\benx)" HEX "{12})"
    "|(?<address>(?<!\\w)(?:(?:" HEX "{1,4}:){7}" HEX "{1,4}|(?:" HEX "{1,4}(?::" HEX "{1,4}){0,6})?::"
        "(?:(?:" HEX "{1,4}:){0,6}(?:" IPV4 "|" HEX "{1,4}))?)(?:/\\d{1,3})?(?!\\w)"
        "|(?<!\\d|\\d\\.)" IPV4 "(?:/\\d{1,2})?(?!\\.?\\d))"
    "|(?<domain>(?<![\\w.-])" LABEL "(?:\\." LABEL "){0,8}\\.(?:com|org|net|edu|gov|mil|internal|local|localdomain|lan|"
        "cluster|example|invalid|" LABEL "\\.(?!so|cc|py|sh)[a-z]{2})(?![\\w-]|\\.\\w))"
    "|(?<symbol>\\b_Z[A-Z\\d]\\w+)"};
/* clang-format on */

struct anonymiser *anonymiser_new(void)
{
    struct anonymiser *anonymiser = g_new(struct anonymiser, 1);
    *anonymiser = (struct anonymiser){
        .names = names_new(),
        .odd_paths = names_new(),
        .key = address_key_new(),
        .learnt = g_hash_table_new(NULL, NULL),
        .hashes = g_hash_table_new(NULL, NULL),
    };
    for (enum name_kind kind = 0; kind < NAME_KIND_COUNT; kind++)
        anonymiser->rewritten[kind] = g_hash_table_new(NULL, NULL);
    return anonymiser;
}

void anonymiser_free(struct anonymiser *anonymiser)
{
    names_free(anonymiser->names);
    names_free(anonymiser->odd_paths);
    g_hash_table_unref(anonymiser->learnt);
    g_hash_table_unref(anonymiser->hashes);
    for (enum name_kind kind = 0; kind < NAME_KIND_COUNT; kind++)
        g_hash_table_unref(anonymiser->rewritten[kind]);
    g_free(anonymiser);
}

const char *anonymise_host(struct anonymiser *anonymiser, const char *host)
{
    const char *address = address_disguise(&anonymiser->key, host);
    if (address && !strchr(host, '/'))
        return address;
    const char *dot = strchrnul(host, '.');
    g_autofree char *first = g_ascii_strdown(host, dot - host);
    const char *alias = same_text(first, "localhost") ? "localhost" : names_alias(anonymiser->names, NAME_HOST, first);
    if (!*dot)
        return intern(alias);
    g_autofree char *domain = g_ascii_strdown(dot + 1, -1);
    return intern_printf("%s.%s", alias, names_alias(anonymiser->names, NAME_DOMAIN, domain));
}

/* A Slurm step stays a step of its job. */
const char *anonymise_job(struct anonymiser *anonymiser, const char *job)
{
    const char *step = strrchr(job, '.');
    if (!step || step[1 + strspn(step + 1, "0123456789")])
        return names_alias(anonymiser->names, NAME_JOB, job);
    const char *whole_job = intern_printf("%.*s", (int)(step - job), job);
    return intern_printf("%s%s", names_alias(anonymiser->names, NAME_JOB, whole_job), step);
}

static void append_with_names_replaced(const struct anonymiser *anonymiser, GString *out, const char *text,
                                       size_t length, enum name_kind last_kind)
{
    g_autofree char *part = g_strndup(text, length);
    for (const char *at = part; *at;) {
        const char *alias;
        const size_t matched = names_match(anonymiser->names, last_kind, part, at, &alias);
        if (matched)
            g_string_append(out, alias);
        else
            g_string_append_c(out, *at);
        at += MAX(matched, 1);
    }
}

/* The kernel names these files, but for the ones that programs make. */
static bool is_kernel_path(const char *path)
{
    static const char *const theirs[] = {"/dev/shm/", "/dev/hugepages/", "/dev/mqueue/", "/sys/fs/cgroup/"};
    for (size_t i = 0; i < G_N_ELEMENTS(theirs); i++)
        if (g_str_has_prefix(path, theirs[i]))
            return false;
    return g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/sys/") ||
           (g_str_has_prefix(path, "/proc/") && !strstr(path, "/root/") && !strstr(path, "/cwd/"));
}

/* What kind of file it is stays: "name4.c", "name7.so.2". */
static const char *anonymise_file(struct anonymiser *anonymiser, const char *name)
{
    static const char *const endings[] = {".c", ".cc",  ".cpp", ".cu", ".h",   ".hpp",
                                          ".f", ".f90", ".F90", ".py", ".conf"};
    const char *ending = strstr(name, ".so");
    if (ending && ending[strlen(".so") + strspn(ending + strlen(".so"), ".0123456789")])
        ending = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(endings) && !ending; i++)
        if (g_str_has_suffix(name, endings[i]))
            ending = name + strlen(name) - strlen(endings[i]);
    g_autofree char *stem = ending ? g_strndup(name, (size_t)(ending - name)) : g_strdup(name);
    return intern_printf("%s%s", names_alias(anonymiser->names, NAME_FILE, stem), ending ? ending : "");
}

const char *anonymise_path(struct anonymiser *anonymiser, const char *path)
{
    enum { KERNEL_PARTS = 3 }; /* "", "dev" and "shm" */
    g_autoptr(GString) out = g_string_new("");
    if (is_kernel_path(path)) {
        append_with_names_replaced(anonymiser, out, path, strlen(path), NAME_JOB);
        return intern(out->str);
    }
    const bool under_kernel = g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/sys/");
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (size_t i = 0; parts[i]; i++) {
        const bool stays = (under_kernel && i < KERNEL_PARTS) || is_public_file(parts[i]);
        g_string_append_printf(out, "%s%s", i ? "/" : "", stays ? parts[i] : anonymise_file(anonymiser, parts[i]));
    }
    return intern(out->str);
}

static size_t path_length(const struct anonymiser *anonymiser, const char *path)
{
    const char *alias;
    size_t length = names_match(anonymiser->odd_paths, NAME_FILE, path, path, &alias);
    length += strcspn(path + length, PATH_ENDS);
    while (length > 1 && path[length - 1] == '.' && path[length - 2] != '/' && path[length - 2] != '.')
        length--; /* the sentence's full stop */
    return length;
}

static bool is_shape(const GMatchInfo *match, const char *name)
{
    int start;
    return g_match_info_fetch_named_pos(match, name, &start, NULL) && start >= 0;
}

/* Appends the stand-in for the match at `found`, and returns how much text it stands for. */
static size_t append_shape(struct anonymiser *anonymiser, GString *out, const GMatchInfo *match, const char *found,
                           size_t length)
{
    if (is_shape(match, "path"))
        length = MAX(path_length(anonymiser, found), 1);
    g_autofree char *text = g_strndup(found, length);
    const char *alias;
    if (is_shape(match, "path"))
        alias = anonymise_path(anonymiser, text);
    else if (is_shape(match, "digits"))
        alias = digits_disguise(&anonymiser->key, text);
    else if (is_shape(match, "address"))
        alias = address_disguise(&anonymiser->key, text);
    else if (is_shape(match, "domain"))
        alias = anonymise_host(anonymiser, text);
    else
        alias = names_alias(anonymiser->names, NAME_SYMBOL, text);
    g_string_append(out, alias ? alias : text);
    return length;
}

static const char *rewrite(struct anonymiser *anonymiser, const char *text, enum name_kind last_kind)
{
    const size_t length = strlen(text);
    g_autoptr(GString) out = g_string_new("");
    size_t done = 0;
    while (done < length) {
        g_autoptr(GMatchInfo) match = NULL;
        int start;
        int end;
        if (!g_regex_match_full(pattern_regex(&shapes), text, (gssize)length, (int)done, 0, &match, NULL) ||
            !g_match_info_fetch_pos(match, 0, &start, &end))
            break;
        append_with_names_replaced(anonymiser, out, text + done, (size_t)start - done, last_kind);
        done = (size_t)start + append_shape(anonymiser, out, match, text + start, (size_t)(end - start));
    }
    append_with_names_replaced(anonymiser, out, text + done, length - done, last_kind);
    return intern_lines(out->str);
}

const char *anonymise_text(struct anonymiser *anonymiser, const char *text, enum name_kind last_kind)
{
    text = intern_lines(text);
    const char *result = g_hash_table_lookup(anonymiser->rewritten[last_kind], text);
    if (!result) {
        result = rewrite(anonymiser, text, last_kind);
        g_hash_table_insert(anonymiser->rewritten[last_kind], (void *)text, (void *)result);
    }
    return result;
}

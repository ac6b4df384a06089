#include "pack/names.h"

#include "trace/strings.h"

enum { MIN_WATCHED_LENGTH = 2, MAX_WATCHED_LENGTH = 1024, MIN_WATCHED_DIGITS = 4, FOUND_ANYWHERE_FROM = 6 };

struct watched {
    enum name_kind kind;
    const char *alias;
};

/* The watched names are a tree of characters, whose nodes are numbers. The root is 0. */
struct names {
    GHashTable *aliases;
    unsigned counts[NAME_KIND_COUNT];
    GHashTable *children; /* by branch() */
    GHashTable *watched;  /* struct watched *, by the node where it ends */
};

struct names *names_new(void)
{
    struct names *names = g_new0(struct names, 1);
    names->aliases = g_hash_table_new(NULL, NULL);
    names->children = g_hash_table_new(NULL, NULL);
    names->watched = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return names;
}

void names_free(struct names *names)
{
    g_hash_table_unref(names->aliases);
    g_hash_table_unref(names->children);
    g_hash_table_unref(names->watched);
    g_free(names);
}

const char *names_alias(struct names *names, enum name_kind kind, const char *name)
{
#define NAME_KIND_STEM(constant, stem) stem,
    static const char *const stems[] = {NAME_KINDS(NAME_KIND_STEM)};
    name = intern(name);
    const char *alias = *name ? g_hash_table_lookup(names->aliases, name) : name;
    if (!alias) {
        alias = intern_printf("%s%u", stems[kind], ++names->counts[kind]);
        g_hash_table_insert(names->aliases, (void *)name, (void *)alias);
    }
    return alias;
}

static void *branch(size_t node, char character)
{
    return GSIZE_TO_POINTER(node * 257 + (unsigned char)character);
}

void names_watch(struct names *names, enum name_kind kind, const char *text, const char *alias)
{
    const size_t length = strlen(text);
    const bool is_number = strspn(text, "0123456789.") == length;
    if (length < MIN_WATCHED_LENGTH || length > MAX_WATCHED_LENGTH || is_common_word(text) ||
        (is_number && (kind != NAME_JOB || strcspn(text, ".") < MIN_WATCHED_DIGITS)))
        return;
    size_t node = 0;
    for (const char *at = text; *at; at++) {
        size_t child = GPOINTER_TO_SIZE(g_hash_table_lookup(names->children, branch(node, *at)));
        if (!child) {
            child = g_hash_table_size(names->children) + 1;
            g_hash_table_insert(names->children, branch(node, *at), GSIZE_TO_POINTER(child));
        }
        node = child;
    }
    const struct watched *earlier = g_hash_table_lookup(names->watched, GSIZE_TO_POINTER(node));
    if (!earlier || kind < earlier->kind) {
        const struct watched watched = {kind, alias};
        g_hash_table_insert(names->watched, GSIZE_TO_POINTER(node), g_memdup2(&watched, sizeof watched));
    }
}

/* Whether a word or a number goes on across this point, as in "no|de1" and "node1|0" but not "alice|2". */
static bool continues(char before, char after)
{
    return (g_ascii_isalpha(before) && g_ascii_isalpha(after)) || (g_ascii_isdigit(before) && g_ascii_isdigit(after));
}

static bool stands_alone(const struct watched *watched, const char *text, const char *start, const char *end)
{
    const char before = start > text ? start[-1] : ' ';
    if (g_ascii_isdigit(end[-1]) && g_ascii_isdigit(*end))
        return false;
    if (g_ascii_isdigit(*start))
        return !g_ascii_isalnum(before) && !g_ascii_isalpha(*end);
    if (end - start < FOUND_ANYWHERE_FROM) /* "mlx" is not in "mlx5_0" */
        return !g_ascii_isalnum(before) && !g_ascii_isalnum(*end);
    return watched->kind <= NAME_JOB || (!continues(before, *start) && !continues(end[-1], *end));
}

size_t names_match(const struct names *names, enum name_kind last_kind, const char *text, const char *at,
                   const char **alias)
{
    size_t longest = 0;
    size_t node = 0;
    for (const char *end = at;
         *end && (node = GPOINTER_TO_SIZE(g_hash_table_lookup(names->children, branch(node, *end))));) {
        const struct watched *watched = g_hash_table_lookup(names->watched, GSIZE_TO_POINTER(node));
        end++;
        if (watched && watched->kind <= last_kind && stands_alone(watched, text, at, end)) {
            longest = (size_t)(end - at);
            *alias = watched->alias;
        }
    }
    return longest;
}

#include "trace/strings.h"

#include <string.h>

/* Several pools, so that the threads that read streams seldom wait for each other. */
enum { POOLS = 64, CHUNK_BYTES = 16 << 10, REPLACEMENT_CHARACTER = 0xFFFD };

struct pooled {
    const char *text;
    guint hash;
    bool has_newline;
};

static struct pool {
    GMutex lock;
    GHashTable *known; /* struct pooled */
    GStringChunk *storage;
} pools[POOLS];

static guint hash_of(gconstpointer entry)
{
    return ((const struct pooled *)entry)->hash;
}

static gboolean are_equal(gconstpointer a, gconstpointer b)
{
    return strcmp(((const struct pooled *)a)->text, ((const struct pooled *)b)->text) == 0;
}

/* A word at a time: g_str_hash would take most of the time that reading a trace does. */
static guint hash_text(const char *text)
{
    size_t left = strlen(text);
    uint64_t hash = left, word;
    for (; left >= sizeof word; left -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = ((hash >> 29) ^ hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    }
    for (word = 0; left; left--)
        word = word << 8 | (unsigned char)*text++;
    return (guint)((((hash >> 29) ^ hash ^ word) * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

static bool is_printable_ascii(const char *text)
{
    while (g_ascii_isprint(*text))
        text++;
    return !*text;
}

static void append_replacing(GString *printable, const char *text, bool keep_newlines)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        const GUnicodeType type = g_unichar_type(character);
        if (character == '\t' || character == '\n')
            g_string_append_c(printable, character == '\n' && keep_newlines ? '\n' : ' ');
        else if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
                 type == G_UNICODE_PARAGRAPH_SEPARATOR || character == 0xFFFE || character == 0xFFFF)
            g_string_append_unichar(printable, REPLACEMENT_CHARACTER);
        else
            g_string_append_unichar(printable, character);
    }
}

void append_printable(GString *printable, const char *text)
{
    if (is_printable_ascii(text))
        g_string_append(printable, text);
    else
        append_replacing(printable, text, false);
}

static const struct pooled *look_up(const char *text, bool add)
{
    struct pooled wanted = {.text = text, .hash = hash_text(text)};
    struct pool *pool = &pools[(wanted.hash >> 24) % POOLS];
    g_mutex_lock(&pool->lock);
    if (!pool->known) {
        pool->known = g_hash_table_new(hash_of, are_equal);
        pool->storage = g_string_chunk_new(CHUNK_BYTES);
    }
    struct pooled *found = g_hash_table_lookup(pool->known, &wanted);
    if (!found && add) {
        wanted.text = g_string_chunk_insert(pool->storage, text);
        wanted.has_newline = strchr(text, '\n');
        found = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(pool->known, found);
    }
    g_mutex_unlock(&pool->lock);
    return found;
}

static const char *intern_printable(const char *text, bool keep_newlines)
{
    if (!text || !*text)
        return "";
    const struct pooled *found = look_up(text, false);
    if (found && (keep_newlines || !found->has_newline))
        return found->text;
    if (is_printable_ascii(text))
        return look_up(text, true)->text;
    g_autoptr(GString) printable = g_string_new(NULL);
    append_replacing(printable, text, keep_newlines);
    return look_up(printable->str, true)->text;
}

const char *intern(const char *text)
{
    return intern_printable(text, false);
}

const char *intern_lines(const char *text)
{
    return intern_printable(text, true);
}

const char *intern_vprintf(const char *format, va_list arguments)
{
    g_autofree char *formatted = g_strdup_vprintf(format, arguments);
    return intern(formatted);
}

const char *intern_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = intern_vprintf(format, arguments);
    va_end(arguments);
    return text;
}

/* The start of the value of the first line with `key`, or NULL. */
static const char *find_value(const char *details, const char *key)
{
    const size_t length = strlen(key);
    for (const char *line = details; line && *line; line += *line == '\n') {
        if (*line == *key && strncmp(line, key, length) == 0 && line[length] == '=')
            return line + length + 1;
        line = strchrnul(line, '\n');
    }
    return NULL;
}

const char *detail_next(const char **details, const char *key)
{
    const char *value = find_value(*details, key);
    if (!value)
        return NULL;
    *details = strchrnul(value, '\n');
    g_autofree char *copy = g_strndup(value, (size_t)(*details - value));
    return intern(copy);
}

const char *detail(const char *details, const char *key)
{
    return detail_next(&details, key);
}

int64_t detail_number(const char *details, const char *key, int64_t absent)
{
    const char *value = find_value(details, key);
    if (!value || !g_ascii_isdigit(value[*value == '-']))
        return absent;
    if (g_str_has_prefix(value, "0x"))
        return (int64_t)g_ascii_strtoull(value, NULL, 16);
    return g_ascii_strtoll(value, NULL, 10);
}

bool detail_is(const char *details, const char *key, const char *value)
{
    const char *found = find_value(details, key);
    const size_t length = strlen(value);
    return found && strncmp(found, value, length) == 0 && (found[length] == '\n' || !found[length]);
}

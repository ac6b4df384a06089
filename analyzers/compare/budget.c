/* Reading a budget. GKeyFile would not do: it knows no line numbers, and lets a repeated key win silently. */
#include "compare/budget.h"

#include "why/host.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

static const struct unit {
    const char *name;
    enum value_type type;
    double factor;
} units[] = {
    {"ns", VALUE_NS, 1},          {"us", VALUE_NS, 1e3},        {"\u00b5s", VALUE_NS, 1e3},
    {"\u03bcs", VALUE_NS, 1e3},   {"ms", VALUE_NS, 1e6},        {"s", VALUE_NS, 1e9},
    {"min", VALUE_NS, 60e9},      {"h", VALUE_NS, 3600e9},      {"", VALUE_COUNT, 1},
    {"", VALUE_BYTES, 1},         {"B", VALUE_BYTES, 1},        {"kB", VALUE_BYTES, 1e3},
    {"MB", VALUE_BYTES, 1e6},     {"GB", VALUE_BYTES, 1e9},     {"TB", VALUE_BYTES, 1e12},
    {"KiB", VALUE_BYTES, 0x1p10}, {"MiB", VALUE_BYTES, 0x1p20}, {"GiB", VALUE_BYTES, 0x1p30},
    {"TiB", VALUE_BYTES, 0x1p40},
};

#define MEASURE_KEY(constant, name, type) name,
static const char *const operation_keys[] = {MEASURES(MEASURE_KEY) NULL};
static const char *const run_keys[] = {"fabric", BUDGET_WALL, PHASE_INIT, PHASE_COMMUNICATION, PHASE_FINALIZE, NULL};

enum { BYTE_ORDER_MARK = 0xfeff };
static const char blanks[] = " \t";

struct parser {
    struct budget *budget;
    struct selector section;
    int line;
    GHashTable *lines_of_keys;
};

static const char *units_of(enum value_type type)
{
    if (type == VALUE_COUNT)
        return "a whole number, with no unit";
    return type == VALUE_NS ? "a number and one of ns, us, ms, s, min, h"
                            : "a number and one of B, kB, MB, GB, TB, KiB, MiB, GiB, TiB";
}

static bool parse_amount(const char *text, enum value_type type, double *amount, GError **error)
{
    if (strchr(text, ','))
        return fail(error, "the comma in '%s' is ambiguous: write 1500 or 1.5", text);
    char *unit;
    const double number = g_ascii_strtod(text, &unit);
    const size_t length = (size_t)(unit - text);
    const bool is_decimal = length > 0 && *text != '-' && strspn(text, "0123456789.eE+-") >= length && isfinite(number);
    /* A count of 1.000 may well mean a thousand. */
    const bool has_point = memchr(text, '.', length) && !memchr(text, 'e', length) && !memchr(text, 'E', length);
    unit += strspn(unit, blanks);
    for (size_t i = 0; is_decimal && i < G_N_ELEMENTS(units); i++) {
        const bool indivisible = type != VALUE_NS && units[i].factor == 1;
        if (units[i].type == type && g_ascii_strcasecmp(unit, units[i].name) == 0 && !(indivisible && has_point)) {
            *amount = number * units[i].factor;
            return true;
        }
    }
    return fail(error, "cannot read '%s': write %s", text, units_of(type));
}

static bool parse_size(const char *text, int *size_class, GError **error)
{
    double bytes;
    if (!parse_amount(text, VALUE_BYTES, &bytes, NULL) || bytes >= 0x1p62)
        return fail(error,
                    "cannot read '%s' in the heading: write [OPERATION completion SIZE in FUNCTION], "
                    "of which only OPERATION is needed",
                    text);
    *size_class = (int)ft_size_class_of((uint64_t)bytes);
    return true;
}

/* Cuts the first word off `*text` if it is `word`, or is any word when that is NULL. */
static const char *take_word(const char **text, const char *word)
{
    const size_t length = strcspn(*text, blanks);
    const char *taken = intern_printf("%.*s", (int)length, *text);
    if (length == 0 || (word && g_ascii_strcasecmp(taken, word) != 0))
        return NULL;
    *text += length + strspn(*text + length, blanks);
    return taken;
}

static bool parse_heading(struct parser *parser, char *line, GError **error)
{
    if (!g_str_has_suffix(line, "]"))
        return fail(error, "the heading lacks its closing ]");
    line[strlen(line) - 1] = '\0';
    const char *rest = g_strstrip(line + 1);
    struct selector *section = &parser->section;
    *section = (struct selector){.text = intern(rest), .size_class = ANY_SIZE};
    if (g_ascii_strcasecmp(rest, "run") == 0)
        return true;
    section->operation = take_word(&rest, NULL);
    if (!section->operation)
        return fail(error, "the heading is empty: write [run] or an operation, such as [MPI_Allreduce]");
    section->completion = take_word(&rest, "completion") != NULL;

    g_autoptr(GString) size = g_string_new("");
    while (*rest && !section->function) {
        if (take_word(&rest, "in"))
            section->function = intern(rest);
        else
            g_string_append_printf(size, "%s%s", size->len ? " " : "", take_word(&rest, NULL));
    }
    return size->len == 0 || parse_size(size->str, &section->size_class, error);
}

static bool refuse_key(const struct parser *parser, const char *key, const char *const *keys, GError **error)
{
    const char *meant = did_you_mean(key, keys);
    g_autofree char *choices = g_strjoinv(", ", (char **)keys);
    return fail(error, "unknown key '%s' in [%s]%s; the keys there are %s", key, parser->section.text,
                meant ? intern_printf(" (did you mean %s?)", meant) : "", choices);
}

static bool claim_key(struct parser *parser, const char *key, GError **error)
{
    const struct selector *section = &parser->section;
    g_autofree char *operation = g_ascii_strdown(section->operation ? section->operation : "", -1);
    const char *name = intern_printf("%s %s %d %d %s", key, operation, section->completion, section->size_class,
                                     section->function ? section->function : "");
    const int earlier = GPOINTER_TO_INT(g_hash_table_lookup(parser->lines_of_keys, name));
    g_hash_table_insert(parser->lines_of_keys, (void *)name, GINT_TO_POINTER(parser->line));
    return !earlier || fail(error, "%s is already set on line %d", key, earlier);
}

static char *unquoted(char *text)
{
    const size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return g_strstrip(text + 1);
}

static bool parse_assignment(struct parser *parser, char *line, GError **error)
{
    char *sign = strpbrk(line, "=:");
    if (!sign)
        return fail(error, "expected 'key = value' or a [heading], not '%s'", intern(line));
    *sign = '\0';
    g_autofree char *key = g_ascii_strdown(intern(g_strchomp(line)), -1);
    const char *value = intern(unquoted(g_strstrip(sign + 1)));

    const bool of_run = !parser->section.operation;
    const char *const *keys = of_run ? run_keys : operation_keys;
    size_t index = 0;
    while (keys[index] && !same_text(keys[index], key))
        index++;
    if (!keys[index])
        return refuse_key(parser, key, keys, error);
    if (!claim_key(parser, key, error))
        return false;
    if (same_text(key, "fabric"))
        return fabrics_parse(value, &parser->budget->fabrics, error);

    struct budget_limit limit = {
        .selector = parser->section,
        .key = keys[index],
        .measure = of_run ? MEASURE_TOTAL : (enum measure)index,
        .line = parser->line,
    };
    if (!parse_amount(value, measure_type(limit.measure), &limit.amount, error))
        return false;
    g_array_append_val(parser->budget->limits, limit);
    return true;
}

static bool parse_line(struct parser *parser, char *line, GError **error)
{
    g_strdelimit(line, "\t", ' ');
    for (char *at = line; *at; at++) {
        if ((*at == '#' || *at == ';') && (at == line || at[-1] == ' ')) {
            *at = '\0';
            break;
        }
    }
    if (!*g_strstrip(line))
        return true;
    return *line == '[' ? parse_heading(parser, line, error) : parse_assignment(parser, line, error);
}

/* Without a byte-order mark, and with plain spaces for the no-break ones that come with pasted text. */
static char **lines_of(const char *text, size_t size)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)size);
    g_autoptr(GString) plain = g_string_new("");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        const bool is_space = character == BYTE_ORDER_MARK || g_unichar_type(character) == G_UNICODE_SPACE_SEPARATOR;
        if (at[0] != '\r' || at[1] != '\n')
            g_string_append_unichar(plain, is_space ? ' ' : character);
    }
    return g_strsplit_set(plain->str, "\r\n", -1);
}

struct budget *budget_parse(const char *file, const char *text, size_t size, GError **error)
{
    if (memchr(text, '\0', size)) {
        fail(error, "%s is not UTF-8 text: if it is UTF-16, save it as UTF-8", file);
        return NULL;
    }
    AUTO(budget) budget = g_new0(struct budget, 1);
    budget->file = intern(file);
    budget->limits = g_array_new(false, false, sizeof(struct budget_limit));
    g_autoptr(GHashTable) lines_of_keys = g_hash_table_new(NULL, NULL);
    struct parser parser = {budget, {.text = "run", .size_class = ANY_SIZE}, 1, lines_of_keys};
    g_auto(GStrv) lines = lines_of(text, size);
    for (char **line = lines; *line; line++, parser.line++) {
        if (!parse_line(&parser, *line, error)) {
            g_prefix_error(error, "%s:%d: ", budget->file, parser.line);
            return NULL;
        }
    }
    if (!budget->fabrics && budget->limits->len == 0) {
        fail(error, "%s sets no limit", budget->file);
        return NULL;
    }
    return g_steal_pointer(&budget);
}

struct budget *budget_read(const char *file, GError **error)
{
    g_autofree char *text = g_malloc(MAX_BUDGET_BYTES + 1);
    FILE *stream = fopen(file, "re");
    const size_t size = stream ? fread(text, 1, MAX_BUDGET_BYTES + 1, stream) : 0;
    const int failure = !stream || ferror(stream) ? errno : 0;
    if (stream)
        fclose(stream);
    if (failure)
        fail(error, "cannot read %s: %s", file, g_strerror(failure));
    else if (size > MAX_BUDGET_BYTES)
        fail(error, "%s is larger than a budget may be (%s)", file, format_bytes(MAX_BUDGET_BYTES));
    else
        return budget_parse(file, text, size, error);
    return NULL;
}

void budget_free(struct budget *budget)
{
    g_array_unref(budget->limits);
    g_free(budget);
}

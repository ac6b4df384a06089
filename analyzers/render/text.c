/* Pages of wrapped text and tables. */
#include "render/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 120, LEAST_WIDTH = 40, MOST_WIDTH = 1000, HANGING_INDENT = 2, GAP = 2, LEAST_COLUMN = 14 };

struct page *page_new(int descriptor)
{
    struct winsize window = {0};
    guint64 width = DEFAULT_WIDTH;
    const char *columns = g_getenv("COLUMNS"), *no_colour = g_getenv("NO_COLOR");
    if (!(columns && g_ascii_string_to_unsigned(columns, 10, 1, MOST_WIDTH, &width, NULL)) &&
        ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col)
        width = window.ws_col;
    const struct page page = {
        .text = g_string_new(NULL),
        .width = MAX((int)width, LEAST_WIDTH),
        .colour = isatty(descriptor) && !(no_colour && *no_colour) && !same_text(g_getenv("TERM"), "dumb"),
    };
    return g_memdup2(&page, sizeof page);
}

void page_free(struct page *page)
{
    g_string_free(page->text, TRUE);
    g_free(page);
}

static int character_width(const char *at)
{
    if (g_ascii_isprint(*at))
        return 1;
    const gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

static int width_of(const char *text)
{
    const char *at = text;
    while (g_ascii_isprint(*at))
        at++;
    int width = (int)(at - text);
    for (; *at; at = g_utf8_next_char(at))
        width += character_width(at);
    return width;
}

/* The end of the longest start of `text` that is at most `width` wide. */
static const char *fitting(const char *text, int width)
{
    while (*text && (width -= character_width(text)) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

/* Takes a line's worth from `*text`. A word that is too long, such as a path to be pasted, is not broken. */
static char *take_line(const char **text, int width)
{
    const char *start = *text, *end = fitting(start, width);
    if (*end) {
        const char *space = end;
        while (space > start && *space != ' ')
            space--;
        end = space > start ? space : strchrnul(end, ' ');
    }
    *text = end + strspn(end, " ");
    return g_strndup(start, (size_t)(end - start));
}

static void append_spaces(GString *text, int count)
{
    for (; count > 0; count--)
        g_string_append_c(text, ' ');
}

static void add_line(struct page *page, int indent, enum style style, char *line)
{
    static const char *const codes[] = {[STYLE_STRONG] = "1",
                                        [STYLE_FAINT] = "2",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_WARNING] = "1;33",
                                        [STYLE_ERROR] = "1;31"};
    g_strchomp(line);
    append_spaces(page->text, *line ? indent : 0);
    if (page->colour && style != STYLE_PLAIN)
        g_string_append_printf(page->text, "\033[%sm%s\033[0m", codes[style], line);
    else
        g_string_append(page->text, line);
    g_string_append_c(page->text, '\n');
}

void page_line(struct page *page, int indent, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *rest = intern_vprintf(format, arguments);
    va_end(arguments);
    int start = indent;
    do {
        g_autofree char *line = take_line(&rest, page->width - start);
        add_line(page, start, style, line);
        start = indent + HANGING_INDENT;
    } while (*rest);
}

void page_gap(struct page *page)
{
    if (page->text->len && !g_str_has_suffix(page->text->str, "\n\n"))
        g_string_append_c(page->text, '\n');
}

void page_run_heading(struct page *page, const struct run *run)
{
    static const char *const outcomes[] = {[OUTCOME_FINISHED] = "finished in",
                                           [OUTCOME_FAILED] = "failed after",
                                           [OUTCOME_CUT_SHORT] = "cut short after",
                                           [OUTCOME_RUNNING] = "running for"};
    const struct process *first = run->processes->pdata[0];
    page_line(page, 0, STYLE_STRONG, "%s: %s on %s%s%s, %s %s", run->program,
              format_plural((uint64_t)run->ranks, first->is_rank ? "rank" : "process"),
              format_plural(run->hosts->len, "host"), run->mpi ? ", " : "", run->mpi ? run->mpi : "",
              outcomes[run->outcome], format_duration((double)run->duration_ns));
    page_line(page, 0, STYLE_FAINT, "Run %s, started %s", run->id, format_date(run->started_epoch_ns));
    FOR_EACH_POINTER(const char, note, run->notes)
        page_line(page, 0, STYLE_WARNING, "Note: %s", note);
}

struct table {
    const char *layout;
    guint columns;
    GString *cells; /* row by row, each with its terminator */
    int *widths;
    bool has_header;
};

struct table *table_new(const char *layout)
{
    const guint columns = (guint)strlen(layout);
    const struct table table = {intern(layout), columns, g_string_new(NULL), g_new0(int, columns), false};
    return g_memdup2(&table, sizeof table);
}

static void add_cells(struct table *table, va_list cells)
{
    for (guint i = 0; i < table->columns; i++) {
        const char *cell = va_arg(cells, const char *);
        const size_t start = table->cells->len;
        append_printable(table->cells, cell ? cell : "");
        /* One endless name in a trace must not pad every row. */
        const int width = width_of(table->cells->str + start);
        table->widths[i] = CLAMP(width, table->widths[i], MOST_WIDTH);
        g_string_append_c(table->cells, '\0');
    }
}

void table_header(struct table *table, ...)
{
    va_list cells;
    va_start(cells, table);
    add_cells(table, cells);
    va_end(cells);
    table->has_header = true;
}

void table_row(struct table *table, ...)
{
    va_list cells;
    va_start(cells, table);
    add_cells(table, cells);
    va_end(cells);
}

static int total_width(const int *widths, guint columns)
{
    int total = -GAP;
    for (guint i = 0; i < columns; i++)
        total += widths[i] ? widths[i] + GAP : 0;
    return total;
}

/* A column of width 0 is left out. */
static void fit_columns(struct table *table, int room)
{
    int *widths = table->widths;
    for (guint i = table->columns; i-- > 0 && total_width(widths, table->columns) > room;) {
        if (g_ascii_isupper(table->layout[i]))
            widths[i] = 0;
    }
    for (int excess = total_width(widths, table->columns) - room; excess > 0; excess--) {
        int *widest = NULL;
        for (guint i = 0; i < table->columns; i++) {
            if (strchr("wc", table->layout[i]) && widths[i] > (widest ? *widest : LEAST_COLUMN))
                widest = &widths[i];
        }
        if (!widest)
            break;
        --*widest;
    }
}

static char *cut_in_the_middle(const char *text, int width)
{
    const int excess = width_of(text) - width;
    const char *head_end = fitting(text, (width - 3) / 2), *tail = head_end;
    for (int removed = 0; *tail && removed < excess + 3; tail = g_utf8_next_char(tail))
        removed += character_width(tail);
    return g_strdup_printf("%.*s...%s", (int)(head_end - text), text, tail);
}

/* Writes a line of the row, and leaves in `cells` what has wrapped. Returns whether anything has. */
static bool add_row_line(GString *line, const struct table *table, const char **cells)
{
    const int *widths = table->widths;
    bool wrapped = false;
    for (guint i = 0; i < table->columns; i++) {
        if (!widths[i])
            continue;
        const char kind = g_ascii_tolower(table->layout[i]);
        const char *text = cells[i];
        int width = width_of(text);
        g_autofree char *shortened = NULL;
        if (width > widths[i]) {
            text = shortened = kind == 'w' ? take_line(&cells[i], widths[i]) : cut_in_the_middle(text, widths[i]);
            width = width_of(text);
        }
        if (!shortened || kind != 'w')
            cells[i] = "";
        wrapped |= *cells[i] != '\0';
        const int padding = MAX(widths[i] - width, 0);
        append_spaces(line, kind == 'r' ? padding : 0);
        g_string_append(line, text);
        append_spaces(line, GAP + (kind == 'r' ? 0 : padding));
    }
    return wrapped;
}

void page_table(struct page *page, int indent, struct table *table)
{
    fit_columns(table, page->width - indent);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree const char **row = g_new(const char *, table->columns);
    const char *const first = table->cells->str, *const end = first + table->cells->len;
    for (const char *next = first; next < end;) {
        const enum style style = table->has_header && next == first ? STYLE_FAINT : STYLE_PLAIN;
        for (guint i = 0; i < table->columns; i++) {
            row[i] = next;
            next += strlen(next) + 1;
        }
        for (bool more = true; more;) {
            g_string_truncate(line, 0);
            more = add_row_line(line, table, row);
            add_line(page, indent, style, line->str);
        }
    }
    g_string_free(table->cells, TRUE);
    g_free(table->widths);
    g_free(table);
}

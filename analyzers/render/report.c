#include "render/report.h"

#include <gio/gio.h>

static const char OPEN[] = "{{";
static const char CLOSE[] = "}}";

static GBytes *page_file(const char *name)
{
    g_autofree char *path = g_strconcat("/page/", name, NULL);
    GBytes *bytes = g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
    g_assert(bytes);
    return bytes;
}

/* With no "<" in it, nothing in a trace can end the script element that holds it. */
static void append_data(GString *html, const struct timing *timing)
{
    json_t *data = report_data(timing);
    char *text = json_dumps(data, JSON_COMPACT);
    for (const char *next = text; *next; next++) {
        if (*next == '<')
            g_string_append(html, "\\u003c");
        else
            g_string_append_c(html, *next);
    }
    free(text);
    json_decref(data);
}

/* In page.html, {{data}} stands for the run and {{NAME}} for another of the page's files. */
void report_html(const struct timing *timing, GString *html)
{
    g_autoptr(GBytes) page = page_file("page.html");
    const char *rest = g_bytes_get_data(page, NULL);
    for (const char *marker; (marker = strstr(rest, OPEN));) {
        g_string_append_len(html, rest, marker - rest);
        marker += strlen(OPEN);
        g_autofree char *name = g_strndup(marker, strcspn(marker, CLOSE));
        rest = marker + strlen(name) + strlen(CLOSE);
        if (strcmp(name, "data") == 0) {
            append_data(html, timing);
        } else {
            g_autoptr(GBytes) file = page_file(name);
            g_string_append(html, g_bytes_get_data(file, NULL));
        }
    }
    g_string_append(html, rest);
}

#include "trace/ranks.h"

#include "trace/strings.h"

static guint range_count(const struct ranks *ranks)
{
    return ranks->ranges ? ranks->ranges->len : 0;
}

static struct rank_range *range_at(const struct ranks *ranks, guint index)
{
    return &g_array_index(ranks->ranges, struct rank_range, index);
}

/* The index of the first range that ends at or after `rank`. */
static guint search(const struct ranks *ranks, int64_t rank)
{
    guint low = 0, high = range_count(ranks);
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (range_at(ranks, middle)->last < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ranks_add_range(struct ranks *ranks, int first, int last)
{
    if (first > last)
        return;
    if (!ranks->ranges)
        ranks->ranges = g_array_new(FALSE, FALSE, sizeof(struct rank_range));
    struct rank_range joined = {first, last};
    const guint start = search(ranks, (int64_t)first - 1);
    guint end = start;
    for (; end < range_count(ranks) && range_at(ranks, end)->first <= (int64_t)last + 1; end++) {
        joined.first = MIN(joined.first, range_at(ranks, end)->first);
        joined.last = MAX(joined.last, range_at(ranks, end)->last);
    }
    if (end == start) {
        g_array_insert_val(ranks->ranges, start, joined);
    } else {
        *range_at(ranks, start) = joined;
        g_array_remove_range(ranks->ranges, start + 1, end - start - 1);
    }
}

void ranks_add(struct ranks *ranks, int rank)
{
    ranks_add_range(ranks, rank, rank);
}

void ranks_merge(struct ranks *into, const struct ranks *from)
{
    FOR_EACH(const struct rank_range, range, from->ranges)
        ranks_add_range(into, range->first, range->last);
}

void ranks_clear(struct ranks *ranks)
{
    g_clear_pointer(&ranks->ranges, g_array_unref);
}

bool ranks_contain(const struct ranks *ranks, int rank)
{
    const guint index = search(ranks, rank);
    return index < range_count(ranks) && range_at(ranks, index)->first <= rank;
}

int64_t ranks_count(const struct ranks *ranks)
{
    int64_t count = 0;
    FOR_EACH(const struct rank_range, range, ranks->ranges)
        count += (int64_t)range->last - range->first + 1;
    return count;
}

int ranks_first(const struct ranks *ranks)
{
    return range_count(ranks) ? range_at(ranks, 0)->first : -1;
}

static const char *first_ranges(const struct ranks *ranks, guint count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        const struct rank_range *range = range_at(ranks, i);
        g_string_append_printf(text, "%s%d", i ? "," : "", range->first);
        if (range->last > range->first)
            g_string_append_printf(text, "-%d", range->last);
    }
    return intern(text->str);
}

const char *ranks_text(const struct ranks *ranks)
{
    return first_ranges(ranks, range_count(ranks));
}

const char *ranks_phrase(const struct ranks *ranks)
{
    enum { SHOWN = 4 };
    const int64_t count = ranks_count(ranks);
    if (!count)
        return "no rank";
    if (range_count(ranks) > SHOWN)
        return intern_printf("%" G_GINT64_FORMAT " ranks (%s,...)", count, first_ranges(ranks, SHOWN));
    return intern_printf("rank%s %s", count == 1 ? "" : "s", ranks_text(ranks));
}

static bool parse_rank(char *text, int *rank)
{
    guint64 value = 0;
    const bool valid = g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, G_MAXINT, &value, NULL);
    *rank = (int)value;
    return valid;
}

bool ranks_parse(struct ranks *ranks, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(*text ? text : ",", ",", -1);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) ends = g_strsplit(*part, "-", 2);
        int first, last;
        if (!ends[0] || !parse_rank(ends[0], &first) || !parse_rank(ends[1] ? ends[1] : ends[0], &last) || last < first)
            return fail(error, "\"%s\" is not a list of ranks such as 0-3,8", text);
        ranks_add_range(ranks, first, last);
    }
    return true;
}

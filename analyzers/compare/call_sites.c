#include "compare/call_sites.h"

/* The places in one function that make one call. */
struct places {
    GArray *positions[SIDES]; /* uint64_t, ascending: lines, or else offsets */
    bool lacks_lines;
    bool told_apart;
};

struct call_sites {
    GHashTable *places; /* by "MPI_Send in exchange" */
};

const char *series_caller(const struct series *series)
{
    const struct location *location = site_locate(series->site);
    if (location->function)
        return location->function;
    return series->site ? series->site->module->name : location->text;
}

static const char *group_name(const struct series *series)
{
    return intern_printf("%s in %s", series->op->name, series_caller(series));
}

static uint64_t position_of(const struct series *series)
{
    const int line = site_locate(series->site)->line;
    return line > 0 || !series->site ? (uint64_t)line : series->site->offset;
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void sort_distinct(GArray *positions)
{
    g_array_sort(positions, compare_positions);
    uint64_t *items = (uint64_t *)(void *)positions->data;
    guint kept = 0;
    for (guint i = 0; i < positions->len; i++)
        if (kept == 0 || items[i] != items[kept - 1])
            items[kept++] = items[i];
    g_array_set_size(positions, kept);
}

static void places_free(void *pointer)
{
    struct places *places = pointer;
    for (enum side side = 0; side < SIDES; side++)
        g_array_unref(places->positions[side]);
    g_free(places);
}

static void add_place(struct call_sites *sites, const struct series *series, enum side side)
{
    const char *name = group_name(series);
    struct places *places = g_hash_table_lookup(sites->places, name);
    if (!places) {
        places = g_new0(struct places, 1);
        for (enum side each = 0; each < SIDES; each++)
            places->positions[each] = g_array_new(false, false, sizeof(uint64_t));
        g_hash_table_insert(sites->places, (void *)name, places);
    }
    const uint64_t position = position_of(series);
    g_array_append_val(places->positions[side], position);
    places->lacks_lines |= site_locate(series->site)->line <= 0;
}

/* Lines keep their order in a rebuild. Offsets need not, so those count only if they have not moved. */
static void decide(void *name, void *pointer, void *unused)
{
    (void)name, (void)unused;
    struct places *places = pointer;
    GArray *before = places->positions[BASELINE];
    GArray *after = places->positions[CANDIDATE];
    sort_distinct(before);
    sort_distinct(after);
    places->told_apart =
        before->len > 1 && before->len == after->len &&
        (!places->lacks_lines || memcmp(before->data, after->data, after->len * sizeof(uint64_t)) == 0);
}

struct call_sites *call_sites_match(const struct sides *sides)
{
    struct call_sites *sites = g_new(struct call_sites, 1);
    sites->places = g_hash_table_new_full(NULL, NULL, NULL, places_free);
    for (enum side side = 0; side < SIDES; side++) {
        FOR_EACH_POINTER(const struct launch, launch, sides->launches[side]) {
            FOR_EACH(const struct series, series, launch->series)
                if (series_is_communication(series))
                    add_place(sites, series, side);
        }
    }
    g_hash_table_foreach(sites->places, decide, NULL);
    return sites;
}

void call_sites_free(struct call_sites *sites)
{
    g_hash_table_unref(sites->places);
    g_free(sites);
}

const char *name_by_call_site(const struct series *series, enum side side, const void *data)
{
    const struct call_sites *sites = data;
    if (!series_is_communication(series))
        return NULL;
    const char *name = group_name(series);
    const struct places *places = g_hash_table_lookup(sites->places, name);
    if (!places->told_apart)
        return name;
    const uint64_t position = position_of(series);
    guint index = 0;
    g_array_binary_search(places->positions[side], &position, compare_positions, &index);
    return intern_printf("%s #%u", name, index + 1);
}

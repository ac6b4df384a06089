/* Adds the run's series up by operation, by channel and by call site. */
#include "time/time.h"

void tally_add(struct tally *tally, const struct series *series)
{
    if (series->kind == FT_KIND_REFUSED) {
        tally->refused += series->count;
        tally->refused_ns += series->total_ns;
        return;
    }
    if (series->kind == FT_KIND_EMPTY) {
        tally->empty += series->count;
        tally->empty_ns += series->total_ns;
    }
    tally->count += series->count;
    tally->errors += series->errors;
    tally->bytes += series->bytes;
    tally->total_ns += series->total_ns;
    tally->max_ns = MAX(tally->max_ns, series->max_ns);
    tally->estimated |= series->estimated || series->kind == FT_KIND_EMPTY;
    distribution_merge(&tally->times, &series->times);
}

uint64_t tally_quantile(const struct tally *tally, double fraction)
{
    const uint64_t ns = distribution_quantile(&tally->times, fraction);
    return MIN(ns, tally->max_ns);
}

double tally_bytes_per_second(const struct tally *tally)
{
    return SECOND * ratio((double)tally->bytes, (double)tally->total_ns);
}

static void clear_size(gpointer size)
{
    distribution_clear(&((struct size_time *)size)->tally.times);
}

static GArray *sizes_new(void)
{
    GArray *sizes = g_array_new(false, false, sizeof(struct size_time));
    g_array_set_clear_func(sizes, clear_size);
    return sizes;
}

static void add_with_size(struct tally *tally, GArray *sizes, const struct series *series)
{
    tally_add(tally, series);
    if (series->kind == FT_KIND_REFUSED)
        return;
    guint place = 0;
    while (place < sizes->len && g_array_index(sizes, struct size_time, place).size_class < series->size_class)
        place++;
    if (place == sizes->len || g_array_index(sizes, struct size_time, place).size_class != series->size_class)
        g_array_insert_vals(sizes, place, &(struct size_time){.size_class = series->size_class}, 1);
    tally_add(&g_array_index(sizes, struct size_time, place).tally, series);
}

static void free_operation(gpointer entry)
{
    struct operation_time *operation = entry;
    distribution_clear(&operation->tally.times);
    g_array_unref(operation->sizes);
    g_free(operation);
}

static void free_site(gpointer entry)
{
    struct site_time *site = entry;
    distribution_clear(&site->tally.times);
    g_array_unref(site->sizes);
    g_free(site);
}

/* All that is compared is interned. */
static guint hash_operation(gconstpointer entry)
{
    const struct operation_time *operation = entry;
    return g_direct_hash(operation->op) + g_direct_hash(operation->channel) * 3 + g_direct_hash(operation->device) * 5 +
           operation->kind;
}

static gboolean same_operation(gconstpointer a, gconstpointer b)
{
    const struct operation_time *first = a;
    const struct operation_time *second = b;
    return first->op == second->op && first->kind == second->kind && first->channel == second->channel &&
           first->device == second->device;
}

static guint hash_site(gconstpointer entry)
{
    const struct site_time *site = entry;
    return g_direct_hash(site->op) + g_direct_hash(site->site) * 3;
}

static gboolean same_site(gconstpointer a, gconstpointer b)
{
    const struct site_time *first = a;
    const struct site_time *second = b;
    return first->op == second->op && first->site == second->site;
}

static struct operation_time *find_operation(GHashTable *index, GPtrArray *list, const struct operation_time *key)
{
    struct operation_time *operation = g_hash_table_lookup(index, key);
    if (!operation) {
        operation = g_memdup2(key, sizeof *key);
        operation->sizes = sizes_new();
        g_hash_table_add(index, operation);
        g_ptr_array_add(list, operation);
    }
    return operation;
}

static void add_to_operations(struct timing *timing, GHashTable *index, const struct series *series)
{
    const bool completion = series->kind == FT_KIND_COMPLETION;
    struct operation_time key = {.op = series->op, .kind = completion ? FT_KIND_COMPLETION : FT_KIND_CALL};
    struct operation_time *operation = find_operation(index, timing->operations, &key);
    add_with_size(&operation->tally, operation->sizes, series);
    if (!series->inside && series->kind != FT_KIND_REFUSED)
        operation->direct_ns += series->total_ns;

    if (*series->channel) {
        key.channel = series->channel;
        key.device = series->device;
        operation = find_operation(index, timing->channels, &key);
        add_with_size(&operation->tally, operation->sizes, series);
    }
}

static void add_to_sites(struct timing *timing, GHashTable *index, const struct series *series)
{
    const struct site_time key = {.op = series->op, .site = series->site};
    struct site_time *site = g_hash_table_lookup(index, &key);
    if (!site) {
        site = g_memdup2(&key, sizeof key);
        site->sizes = sizes_new();
        g_hash_table_add(index, site);
        g_ptr_array_add(timing->sites, site);
    }
    add_with_size(&site->tally, site->sizes, series);
}

static void add_to_enclosing(GHashTable *index, const struct series *series)
{
    const struct operation_time key = {.op = series->inside, .kind = FT_KIND_CALL};
    struct operation_time *enclosing = g_hash_table_lookup(index, &key);
    if (enclosing)
        enclosing->below_ns[series->op->layer] += series->total_ns;
}

static int compare_operations(const void *a, const void *b)
{
    const struct operation_time *first = *(struct operation_time *const *)a;
    const struct operation_time *second = *(struct operation_time *const *)b;
    return COMPARE(second->tally.total_ns, first->tally.total_ns);
}

static int compare_sites(const void *a, const void *b)
{
    const struct site_time *first = *(struct site_time *const *)a;
    const struct site_time *second = *(struct site_time *const *)b;
    return COMPARE(second->tally.total_ns, first->tally.total_ns);
}

void timing_add_tables(struct timing *timing, const struct timing_options *options)
{
    g_autoptr(GHashTable) operations = g_hash_table_new(hash_operation, same_operation);
    g_autoptr(GHashTable) sites = g_hash_table_new(hash_site, same_site);
    timing->operations = g_ptr_array_new_with_free_func(free_operation);
    timing->channels = g_ptr_array_new_with_free_func(free_operation);
    timing->sites = g_ptr_array_new_with_free_func(free_site);

    FOR_EACH_POINTER(const struct series, series, timing->run->series) {
        if (series->paused || !series->count || !timing_wants(options, series->op))
            continue;
        add_to_operations(timing, operations, series);
        if (!series->inside && series->kind != FT_KIND_COMPLETION)
            add_to_sites(timing, sites, series);
    }
    FOR_EACH_POINTER(const struct series, series, timing->run->series)
        if (series->inside && !series->paused && series->kind != FT_KIND_COMPLETION)
            add_to_enclosing(operations, series);

    g_ptr_array_sort(timing->operations, compare_operations);
    g_ptr_array_sort(timing->channels, compare_operations);
    g_ptr_array_sort(timing->sites, compare_sites);
}

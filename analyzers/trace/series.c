#include "trace/series.h"

#include "trace/process.h"

/* A reader's sums for one of the run's series. */
struct subtotal {
    struct series own; /* first, so that it is its own key */
    struct series *shared;
};

struct subtotals {
    struct run *run;
    GHashTable *by_series;
};

static GMutex lock; /* of the run's series */

static guint hash_series(gconstpointer pointer)
{
    const struct series *series = pointer;
    const uint64_t mixed = (uintptr_t)series->op + 3 * (uintptr_t)series->inside + 5 * (uintptr_t)series->site +
                           7 * (uintptr_t)series->channel + 11 * (uintptr_t)series->device +
                           ((uint64_t)series->size_class << 24) + series->kind;
    return (guint)((mixed * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

static gboolean same_series(gconstpointer left, gconstpointer right)
{
    const struct series *a = left, *b = right;
    return a->op == b->op && a->inside == b->inside && a->site == b->site && a->channel == b->channel &&
           a->device == b->device && a->kind == b->kind && a->size_class == b->size_class && a->paused == b->paused;
}

static void series_free(void *series)
{
    distribution_clear(&((struct series *)series)->times);
    g_free(series);
}

void series_begin(struct run *run)
{
    run->series = g_ptr_array_new_with_free_func(series_free);
    run->series_index = g_hash_table_new(hash_series, same_series);
}

static struct series key_of(const struct process *process, const struct series_row *row)
{
    const struct ft_event_series *event = &row->event;
    const struct channel *channel = process_channel(process, event->channel);
    return (struct series){
        .op =
            event->kind < FT_KIND_COUNT && event->size_class < FT_SIZE_CLASSES ? process_op(process, event->op) : NULL,
        .inside = process_op(process, event->inside),
        .site = process_site_among(process, event->site, row->modules_known),
        .channel = channel ? channel->name : intern(""),
        .device = channel ? channel->device : intern(""),
        .kind = event->kind,
        .size_class = event->flags & FT_SERIES_ANY_SIZE ? -1 : event->size_class,
        .paused = event->flags & FT_SERIES_PAUSED,
    };
}

struct subtotals *subtotals_new(struct run *run)
{
    const struct subtotals subtotals = {run, g_hash_table_new_full(hash_series, same_series, series_free, NULL)};
    return g_memdup2(&subtotals, sizeof subtotals);
}

static struct series *shared_series(struct run *run, const struct series *key)
{
    g_mutex_lock(&lock);
    struct series *series = g_hash_table_lookup(run->series_index, key);
    if (!series) {
        series = g_memdup2(key, sizeof *key);
        g_hash_table_add(run->series_index, series);
        g_ptr_array_add(run->series, series);
    }
    g_mutex_unlock(&lock);
    return series;
}

static void add_amounts(struct series *into, const struct series *from)
{
    into->estimated |= from->estimated;
    into->count += from->count;
    into->errors += from->errors;
    into->bytes += from->bytes;
    into->total_ns += from->total_ns;
    into->max_ns = MAX(into->max_ns, from->max_ns);
}

static struct subtotal *add_row(struct subtotals *subtotals, const struct series *key,
                                const struct ft_event_series *event)
{
    struct subtotal *subtotal = g_hash_table_lookup(subtotals->by_series, key);
    if (!subtotal) {
        subtotal = g_new(struct subtotal, 1);
        *subtotal = (struct subtotal){*key, shared_series(subtotals->run, key)};
        g_hash_table_add(subtotals->by_series, subtotal);
    }
    const struct series amounts = {
        .estimated = (event->flags & (FT_SERIES_SAMPLED | FT_SERIES_COARSE)) || event->weight != event->count,
        .count = event->count,
        .errors = event->errors,
        .bytes = event->bytes,
        .total_ns = ft_estimated_ns(event),
        .max_ns = event->max_ns,
    };
    add_amounts(&subtotal->own, &amounts);
    return subtotal;
}

/* Where the cells of one of a thread's series go. */
struct target {
    struct distribution *times;
    double scale; /* from weights to operations */
};

/* The thread's targets, by series index. */
static GArray *targets_of(GHashTable *targets, uint16_t thread)
{
    GArray *array = g_hash_table_lookup(targets, GUINT_TO_POINTER(thread));
    if (!array) {
        array = g_array_new(FALSE, FALSE, sizeof(struct target));
        g_hash_table_insert(targets, GUINT_TO_POINTER(thread), array);
    }
    return array;
}

static void add_cells(const GArray *targets, const struct ft_words *cells)
{
    for (const uint64_t *cell = cells->items; cell < cells->items + cells->length; cell++) {
        if (!ft_cell_count(*cell) || ft_cell_series(*cell) >= targets->len)
            continue;
        const struct target *target = &g_array_index(targets, struct target, ft_cell_series(*cell));
        if (target->times)
            distribution_add(target->times, ft_cell_bucket(*cell), (double)ft_cell_count(*cell) * target->scale);
    }
}

bool subtotals_add(struct subtotals *subtotals, struct process *process, const GArray *series_rows,
                   const GArray *cells_rows)
{
    g_autoptr(GHashTable) targets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    bool sound = true;
    FOR_EACH(const struct series_row, row, series_rows) {
        const struct ft_event_series *event = &row->event;
        const struct series key = key_of(process, row);
        GArray *threads_targets = targets_of(targets, row->thread);
        struct target target = {.scale = event->weight ? (double)event->count / (double)event->weight : 1};
        sound &= key.op && event->index == threads_targets->len;
        if (key.op && event->count) {
            struct subtotal *subtotal = add_row(subtotals, &key, event);
            const struct usage usage = {subtotal->shared, event->count, event->bytes, ft_estimated_ns(event),
                                        row->thread};
            g_array_append_val(process->usage, usage);
            target.times = &subtotal->own.times;
        }
        g_array_append_val(threads_targets, target);
    }
    FOR_EACH(const struct cells_row, row, cells_rows)
        add_cells(targets_of(targets, row->thread), &row->cells);
    return sound;
}

static void hand_in(void *key, void *value, void *unused)
{
    (void)value, (void)unused;
    const struct subtotal *subtotal = key;
    add_amounts(subtotal->shared, &subtotal->own);
    distribution_merge(&subtotal->shared->times, &subtotal->own.times);
}

void subtotals_finish(struct subtotals *subtotals)
{
    g_mutex_lock(&lock);
    g_hash_table_foreach(subtotals->by_series, hand_in, NULL);
    g_mutex_unlock(&lock);
    g_hash_table_unref(subtotals->by_series);
    g_free(subtotals);
}

void series_reset(struct run *run)
{
    FOR_EACH_POINTER(struct series, series, run->series) {
        series->estimated = false;
        series->count = series->errors = series->bytes = series->total_ns = series->max_ns = 0;
        distribution_clear(&series->times);
    }
}

static int compare_sites(const struct site *a, const struct site *b)
{
    if (!a || !b)
        return COMPARE(a != NULL, b != NULL);
    const int order = strcmp(a->module->path, b->module->path);
    return order ? order : COMPARE(a->offset, b->offset);
}

static int compare_series(gconstpointer left, gconstpointer right)
{
    const struct series *a = *(const struct series *const *)left, *b = *(const struct series *const *)right;
    const int orders[] = {
        COMPARE(a->op->layer, b->op->layer), strcmp(a->op->name, b->op->name),
        COMPARE(a->kind, b->kind),           COMPARE(a->size_class, b->size_class),
        compare_sites(a->site, b->site),     strcmp(a->inside ? a->inside->name : "", b->inside ? b->inside->name : ""),
        strcmp(a->channel, b->channel),      strcmp(a->device, b->device),
        COMPARE(a->paused, b->paused),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

void series_sort(struct run *run)
{
    g_ptr_array_sort(run->series, compare_series);
}

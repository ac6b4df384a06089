#include "trace/series.h"

#include "trace/process.h"

static GMutex lock;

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

static struct series *add_row(struct run *run, const struct series *key, const struct ft_event_series *event)
{
    struct series *series = g_hash_table_lookup(run->series_index, key);
    if (!series) {
        series = g_memdup2(key, sizeof *key);
        g_hash_table_add(run->series_index, series);
        g_ptr_array_add(run->series, series);
    }
    series->estimated |= (event->flags & (FT_SERIES_SAMPLED | FT_SERIES_COARSE)) || event->weight != event->count;
    series->count += event->count;
    series->errors += event->errors;
    series->bytes += event->bytes;
    series->total_ns += ft_estimated_ns(event);
    series->max_ns = MAX(series->max_ns, event->max_ns);
    return series;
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

bool series_merge(struct run *run, struct process *process, const GArray *series_rows, const GArray *cells_rows)
{
    g_autofree struct series *keys = g_new(struct series, series_rows->len);
    for (guint i = 0; i < series_rows->len; i++)
        keys[i] = key_of(process, &g_array_index(series_rows, struct series_row, i));

    g_autoptr(GHashTable) targets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    bool sound = true;
    g_mutex_lock(&lock);
    for (guint i = 0; i < series_rows->len; i++) {
        const struct series_row *row = &g_array_index(series_rows, struct series_row, i);
        const struct ft_event_series *event = &row->event;
        GArray *threads_targets = targets_of(targets, row->thread);
        struct target target = {.scale = event->weight ? (double)event->count / (double)event->weight : 1};
        sound &= keys[i].op && event->index == threads_targets->len;
        if (keys[i].op && event->count) {
            struct series *series = add_row(run, &keys[i], event);
            const struct usage usage = {series, event->count, event->bytes, ft_estimated_ns(event), row->thread};
            g_array_append_val(process->usage, usage);
            target.times = &series->times;
        }
        g_array_append_val(threads_targets, target);
    }
    FOR_EACH(const struct cells_row, row, cells_rows)
        add_cells(targets_of(targets, row->thread), &row->cells);
    g_mutex_unlock(&lock);
    return sound;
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

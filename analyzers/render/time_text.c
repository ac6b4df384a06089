/* `fabtrace time` for a terminal: the answer, then the proof. */
#include "time/time.h"

enum { INDENT = 2, BAR_CELLS = 16, EIGHTHS = 8, NOTABLE_ONE_IN = 20 };

/* How many rows of each table fit on one screen. */
enum { FINDING_ROWS = 2, STRAGGLER_ROWS = 2, OPERATION_ROWS = 4, SIZE_ROWS = 3, SITE_ROWS = 4, OTHER_ROWS = 2 };

struct view {
    const struct timing *timing;
    struct page *page;
    bool everything;
};

static guint rows(const struct view *view, guint available, guint fitting)
{
    return view->everything ? available : MIN(available, fitting);
}

static const char *duration(uint64_t ns)
{
    return format_duration((double)ns);
}

static const char *share(uint64_t part, uint64_t all)
{
    return intern_printf("%.1f%%", percent((double)part, (double)all));
}

static const char *speed(double bytes, double ns)
{
    return bytes > 0 && ns > 0 ? intern_printf("%s/s", format_bytes(SECOND * bytes / ns)) : "-";
}

static const char *bar(uint64_t part, uint64_t all)
{
    static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const uint64_t eighths = whole(ratio((double)MIN(part, all), (double)all) * BAR_CELLS * EIGHTHS);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t cell = 0; cell < eighths / EIGHTHS; cell++)
        g_string_append(text, "█");
    g_string_append(text, ends[eighths % EIGHTHS]);
    return intern(text->str);
}

static void add_table(const struct view *view, struct table *table)
{
    page_gap(view->page);
    page_table(view->page, 0, table);
}

static void add_findings(const struct view *view)
{
    const struct timing *timing = view->timing;
    for (guint index = 0; index < rows(view, timing->findings->len, FINDING_ROWS); index++) {
        const struct finding *finding = timing->findings->pdata[index];
        if (view->everything) {
            page_gap(view->page);
            finding_text(timing->why, finding, view->page);
        } else if (strstr(timing->headline, finding->summary)) {
            page_line(view->page, INDENT, STYLE_PLAIN, "Fix: %s", finding->fix);
        } else {
            page_line(view->page, INDENT, STYLE_PLAIN, "Also: %s", finding->summary);
        }
    }
}

static void append_amount(GString *text, const char *name, uint64_t ns)
{
    if (ns)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", name, duration(ns));
}

static void add_breakdowns(const struct view *view)
{
    const struct split *total = &view->timing->total;
    g_autoptr(GString) text = g_string_new(NULL);
    append_amount(text, "discovery", total->discovery_ns);
    append_amount(text, "connection set-up", total->connection_ns);
    append_amount(text, "registration", total->registration_ns);
    if (text->len)
        page_line(view->page, 0, STYLE_FAINT, "In start-up: %s", text->str);

    g_string_truncate(text, 0);
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        append_amount(text, ft_layer_name(layer), total->own_ns[layer]);
    if (strchr(text->str, ','))
        page_line(view->page, 0, STYLE_FAINT, "Each layer's own: %s", text->str);
    if (total->descheduled_ns > total->wall_ns / NOTABLE_ONE_IN)
        page_line(view->page, 0, STYLE_FAINT, "Within these: %s (%s) waiting for a CPU",
                  duration(total->descheduled_ns), share(total->descheduled_ns, total->wall_ns));
    if (total->paused_ns)
        page_line(view->page, 0, STYLE_FAINT, "Left out: %s paused by MPI_Pcontrol", duration(total->paused_ns));
}

static void add_parts(const struct view *view)
{
    const struct timing *timing = view->timing;
    const struct split *total = &timing->total;
    const bool has_mpi = timing->balance->has_mpi;
    struct table *table = table_new("lrrL");
    table_header(table,
                 has_mpi ? intern_printf("Summed over %s", format_plural((uint64_t)timing->counted, "rank"))
                         : "Summed over processes",
                 duration(total->wall_ns), "", "");
    for (enum part part = 0; part < PART_COUNT; part++) {
        const uint64_t ns = total->parts[part];
        if (ns)
            table_row(table, part_title(part), duration(ns), share(ns, total->wall_ns), bar(ns, total->wall_ns));
    }
    add_table(view, table);
    add_breakdowns(view);
}

static void add_course(const struct view *view)
{
    static const char *const levels[EIGHTHS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    g_autoptr(GString) line = g_string_new(NULL);
    double highest = 0;
    FOR_EACH(const struct interval, interval, view->timing->course) {
        const double in_calls = MIN(ratio(interval->call_ns, interval->rank_ns), 1);
        g_string_append(line, interval->rank_ns > 0 ? levels[whole(in_calls * (EIGHTHS - 1))] : "·");
        highest = MAX(highest, in_calls);
    }
    if (highest > 0)
        page_line(view->page, 0, STYLE_PLAIN, "In calls, start to end: %s (peak %.0f%%)", line->str, 100 * highest);
}

static void add_stragglers(const struct view *view)
{
    const struct balance *balance = view->timing->balance;
    struct table *table = NULL;
    guint shown = 0;
    FOR_EACH(const struct straggler, straggler, balance->stragglers) {
        if (!straggler->process->selected || shown++ >= rows(view, balance->stragglers->len, STRAGGLER_ROWS))
            continue;
        if (!table) {
            table = table_new("lcRrlc");
            table_header(table, "Late rank", "host", "late by", "cost", "others wait in", "");
        }
        table_row(table, intern_printf("%d", straggler->process->rank), straggler->process->host->name,
                  duration(straggler->delay_ns),
                  intern_printf("%s%s", balance->estimated ? "~" : "", duration(straggler->cost_ns)),
                  straggler->op ? straggler->op->name : "-", straggler->op ? site_locate(straggler->site)->text : "");
    }
    if (table)
        add_table(view, table);
}

static void add_late_sites(const struct view *view)
{
    const struct matching *matching = view->timing->balance->matching;
    if (!matching || !matching->sites->len)
        return;
    struct table *table = table_new("llcRrL");
    table_header(table, "Waiting for", "in", "", "count", "total", "longest");
    for (guint index = 0; index < rows(view, matching->sites->len, OTHER_ROWS); index++) {
        const struct late_site *site = &g_array_index(matching->sites, struct late_site, index);
        table_row(table, lateness_id(site->kind), site->op->name, site_locate(site->site)->text,
                  format_count(site->count), duration(site->total_ns),
                  intern_printf("%d for %d", site->waiter, site->late_rank));
    }
    add_table(view, table);
    if (matching->incomplete)
        page_line(view->page, 0, STYLE_WARNING, "Some operations are missing, so only part of the run is matched.");
}

static const char *title_of(const struct op *op, enum ft_kind kind)
{
    return intern_printf("%s%s", op->name, kind == FT_KIND_COMPLETION ? " (to completion)" : "");
}

static const char *operation_title(const struct operation_time *operation)
{
    return title_of(operation->op, operation->kind);
}

static const char *total_of(const struct tally *tally)
{
    return intern_printf("%s%s", tally->estimated ? "~" : "", duration(tally->total_ns));
}

static void add_tally_row(struct table *table, const char *title, const struct tally *tally)
{
    table_row(table, title, format_count(tally->count), total_of(tally), duration(tally_quantile(tally, 0.5)),
              duration(tally_quantile(tally, 0.99)), tally->bytes ? format_bytes((double)tally->bytes) : "-",
              duration(tally->max_ns));
}

static void add_operation_details(const struct view *view, struct table *table, const struct operation_time *operation)
{
    const struct tally *tally = &operation->tally;
    if (tally->refused)
        table_row(table, "  refused (back-pressure)", format_count(tally->refused), duration(tally->refused_ns), "", "",
                  "", "");
    if (tally->errors)
        table_row(table, "  failed", format_count(tally->errors), "", "", "", "", "");
    if (tally->empty && view->everything)
        table_row(table, "  found nothing", format_count(tally->empty), duration(tally->empty_ns), "", "", "", "");
    guint shown = 0;
    FOR_EACH_POINTER(const struct operation_time, channel, view->timing->channels) {
        const bool one_of_several =
            channel->op == operation->op && channel->kind == operation->kind && channel->tally.count < tally->count;
        if (one_of_several && shown++ < rows(view, G_MAXUINT, OTHER_ROWS))
            add_tally_row(table, intern_printf("  %s %s", channel->channel, channel->device), &channel->tally);
    }
}

/* Start-up and finalize are in the first table, and a Sendrecv's receiving half has the times of the call. */
static bool is_shown(const struct view *view, const struct op *op)
{
    const bool is_half = op->role == FT_ROLE_RECEIVE && g_str_has_prefix(op->name, "MPI_Sendrecv");
    return view->everything || (op->role != FT_ROLE_INIT && op->role != FT_ROLE_FINALIZE && !is_half);
}

static void add_operation_rows(const struct view *view, struct table *table, enum ft_kind kind, guint fitting)
{
    const GPtrArray *operations = view->timing->operations;
    guint shown = 0;
    FOR_EACH_POINTER(const struct operation_time, operation, operations) {
        if (operation->kind != kind || !is_shown(view, operation->op) ||
            shown++ >= rows(view, operations->len, fitting))
            continue;
        add_tally_row(table, operation_title(operation), &operation->tally);
        add_operation_details(view, table, operation);
    }
}

/* Completions overlap, so their totals can exceed the wall time: they come after the calls. */
static void add_operations(const struct view *view)
{
    struct table *table = table_new("crrrRRR");
    table_header(table, "Operation", "count", "total", "p50", "p99", "bytes", "max");
    add_operation_rows(view, table, FT_KIND_CALL, OPERATION_ROWS);
    add_operation_rows(view, table, FT_KIND_COMPLETION, OTHER_ROWS);
    add_table(view, table);
}

struct size_row {
    const struct operation_time *operation;
    const struct size_time *size;
};

static int compare_size_rows(const void *a, const void *b)
{
    return COMPARE(((const struct size_row *)b)->size->tally.total_ns,
                   ((const struct size_row *)a)->size->tally.total_ns);
}

/* Below MPI a completion is the latency. In MPI it mostly shows when the program chose to wait. */
static bool overlaps_calls(const struct operation_time *operation)
{
    return operation->kind == FT_KIND_COMPLETION && operation->op->layer == FT_LAYER_MPI;
}

static void add_sizes(const struct view *view)
{
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(struct size_row));
    FOR_EACH_POINTER(const struct operation_time, operation, view->timing->operations) {
        FOR_EACH(const struct size_time, size, operation->sizes) {
            const struct size_row row = {operation, size};
            if (operation->tally.bytes && view->everything)
                g_array_append_val(sizes, row);
            else if (size->tally.bytes && !overlaps_calls(operation))
                keep_first(sizes, SIZE_ROWS, &row, compare_size_rows);
        }
    }
    if (!sizes->len)
        return;
    struct table *table = table_new("clrrrRR");
    table_header(table, "By size", "", "count", "total", "p50", "bandwidth", "p99");
    FOR_EACH(const struct size_row, row, sizes) {
        const struct tally *tally = &row->size->tally;
        table_row(table, operation_title(row->operation), format_size_class(row->size->size_class),
                  format_count(tally->count), total_of(tally), duration(tally_quantile(tally, 0.5)),
                  speed((double)tally->bytes, (double)tally->total_ns), duration(tally_quantile(tally, 0.99)));
    }
    add_table(view, table);
}

static void add_sites(const struct view *view)
{
    const GPtrArray *sites = view->timing->sites;
    if (!sites->len)
        return;
    struct table *table = table_new("clrrR");
    table_header(table, "Call site", "", "count", "total", "p99");
    guint shown = 0;
    FOR_EACH_POINTER(const struct site_time, site, sites)
        if (is_shown(view, site->op) && shown++ < rows(view, sites->len, SITE_ROWS))
            table_row(table, site_locate(site->site)->text, site->op->name, format_count(site->tally.count),
                      total_of(&site->tally), duration(tally_quantile(&site->tally, 0.99)));
    add_table(view, table);
}

static void add_traffic_row(struct table *table, const char *title, enum fabric fabric, const struct fabric_time *sent)
{
    table_row(table, title, fabric_title(fabric), format_count(sent->count), format_bytes((double)sent->bytes),
              sent->transfer_ns > 0 ? format_duration(ratio(sent->transfer_ns, (double)sent->count)) : "-",
              speed((double)sent->bytes, sent->transfer_ns));
}

static void add_peers(const struct view *view)
{
    const struct timing *timing = view->timing;
    if (!timing->pairs->len)
        return;
    struct table *table = table_new("clrrRR");
    table_header(table, "Peers", "", "messages", "bytes", "each", "bandwidth");
    for (enum fabric fabric = 0; fabric < FABRIC_COUNT; fabric++)
        if (timing->fabrics[fabric].count)
            add_traffic_row(table, "all", fabric, &timing->fabrics[fabric]);
    for (guint index = 0; index < rows(view, timing->pairs->len, OTHER_ROWS); index++) {
        const struct pair *pair = &g_array_index(timing->pairs, struct pair, index);
        g_autofree char *title = pair->to >= 0
                                     ? g_strdup_printf("%d > %d", pair->from, pair->to)
                                     : g_strdup_printf("%d > %s", pair->from, pair->address ? pair->address : "others");
        add_traffic_row(table, title, pair->fabric,
                        &(struct fabric_time){pair->count, pair->bytes, pair_sending_ns(pair)});
    }
    add_table(view, table);
}

static void add_slowest(const struct view *view)
{
    const GArray *slowest = view->timing->slowest;
    if (!slowest->len)
        return;
    struct table *table = table_new("crRrcRc");
    table_header(table, "Slowest", "took", "at", "rank", "peer", "bytes", "");
    for (guint index = 0; index < rows(view, slowest->len, OTHER_ROWS); index++) {
        const struct slow_operation *slow = &g_array_index(slowest, struct slow_operation, index);
        const struct operation *operation = slow->operation;
        const char *peer = peer_name(slow->process, operation->op, operation->event.peer);
        table_row(table, title_of(operation->op, operation->event.kind), duration(operation->event.duration_ns),
                  duration(slow->at_ns), intern_printf("%d", slow->process->rank), peer ? peer : "-",
                  format_bytes((double)operation->event.bytes), site_locate(operation->site)->text);
    }
    add_table(view, table);
}

static void add_ranks(const struct view *view)
{
    const struct balance *balance = view->timing->balance;
    struct table *table = table_new("lcrrrL");
    table_header(table, "Rank", "host", "computation", "waiting", "transfer", "computation's share");
    FOR_EACH(const struct rank_time, rank, balance->ranks) {
        const uint64_t *parts = rank->split.parts;
        if (balance_counts(balance, rank))
            table_row(table, intern_printf("%d", rank->process->rank), rank->process->host->name,
                      duration(parts[PART_COMPUTE]), duration(parts[PART_WAITING]), duration(parts[PART_TRANSFER]),
                      bar(parts[PART_COMPUTE], split_working_ns(&rank->split)));
    }
    add_table(view, table);
}

void timing_text(const struct timing *timing, struct page *page, bool everything)
{
    const struct view view = {timing, page, everything};
    page_run_heading(page, timing->run);
    page_gap(page);
    page_line(page, 0, STYLE_STRONG, "%s", timing->headline);
    add_findings(&view);
    add_parts(&view);
    add_course(&view);
    add_stragglers(&view);
    add_late_sites(&view);
    add_operations(&view);
    add_sizes(&view);
    add_sites(&view);
    add_peers(&view);
    add_slowest(&view);
    if (everything)
        add_ranks(&view);

    page_gap(page);
    const char *clocks = run_clock_note(timing->run);
    if (clocks)
        page_line(page, 0, STYLE_FAINT, "%s", clocks);
    page_line(page, 0, STYLE_FAINT, "~ is an estimate.%s", everything ? "" : " --all lists every row, and each rank.");
}

#include "render/json.h"
#include "render/report.h"
#include "render/time_json.h"

enum { RANK_BARS = 100, MAP_SIDE = 64, DISTRIBUTIONS = 6, LONGEST_LIST = 500, BUCKETS_A_STEP = FT_SUB_BUCKETS / 4 };

static guint divide_up(guint count, guint parts)
{
    return MAX(1, count / parts + (count % parts != 0));
}

static void add_rank_bar(json_t *bars, const struct rank_time *rank)
{
    json_t *bar = json_pack("{s:i, s:s}", "rank", rank->process->rank, "host", rank->process->host->name);
    json_array_append_new(bars, json_add_parts(bar, &rank->split));
}

/* Of each group of ranks, those that computed least and most: a mean would hide a straggler. */
static json_t *rank_bars_json(const struct timing *timing)
{
    const guint group = timing->counted <= RANK_BARS ? 1 : divide_up((guint)timing->counted, RANK_BARS / 2);
    json_t *bars = json_array();
    const struct rank_time *least = NULL;
    const struct rank_time *most = NULL;
    guint seen = 0;
    FOR_EACH(const struct rank_time, rank, timing->balance->ranks) {
        if (!balance_counts(timing->balance, rank))
            continue;
        if (!least || rank->split.parts[PART_COMPUTE] < least->split.parts[PART_COMPUTE])
            least = rank;
        if (!most || rank->split.parts[PART_COMPUTE] >= most->split.parts[PART_COMPUTE])
            most = rank;
        if (++seen % group && seen < (guint)timing->counted)
            continue;
        add_rank_bar(bars, MIN(least, most));
        if (least != most)
            add_rank_bar(bars, MAX(least, most));
        least = most = NULL;
    }
    return json_pack("{s:i, s:o}", "group", (int)group, "bars", bars);
}

struct cell {
    uint64_t count, bytes;
    uint64_t bytes_by_fabric[FABRIC_COUNT];
};

static enum fabric busiest_fabric(const struct cell *cell)
{
    enum fabric busiest = FABRIC_OTHER;
    for (enum fabric fabric = 0; fabric < FABRIC_COUNT; fabric++)
        if (cell->bytes_by_fabric[fabric] > cell->bytes_by_fabric[busiest])
            busiest = fabric;
    return busiest;
}

struct peer_map {
    guint ranks, ranks_a_cell;
    struct cell *cells;
};

static void add_to_map(const struct pair *pair, void *data)
{
    const struct peer_map *map = data;
    const guint from = (guint)pair->from;
    const guint to = (guint)pair->to;
    if (from >= map->ranks || to >= map->ranks)
        return;
    struct cell *cell = &map->cells[from / map->ranks_a_cell * MAP_SIDE + to / map->ranks_a_cell];
    cell->count += pair->count;
    cell->bytes += pair->bytes;
    cell->bytes_by_fabric[pair->fabric] += pair->bytes + pair->count; /* empty messages have a fabric too */
}

static json_t *peer_map_json(const struct timing *timing)
{
    const guint ranks = (guint)MAX(timing->run->ranks, 1);
    const guint ranks_a_cell = divide_up(ranks, MAP_SIDE);
    g_autofree struct cell *cells = g_new0(struct cell, MAP_SIDE * MAP_SIDE);
    peers_visit(timing->balance, timing->why, add_to_map, &(struct peer_map){ranks, ranks_a_cell, cells});
    json_t *list = json_array();
    for (int index = 0; index < MAP_SIDE * MAP_SIDE; index++) {
        const struct cell *cell = &cells[index];
        if (cell->count)
            json_array_append_new(list, json_pack("{s:i, s:i, s:I, s:I, s:s}", "y", index / MAP_SIDE, "x",
                                                  index % MAP_SIDE, "count", json_count(cell->count), "bytes",
                                                  json_count(cell->bytes), "fabric", fabric_id(busiest_fabric(cell))));
    }
    return json_pack("{s:I, s:i, s:i, s:o}", "foldedBytes", json_count(timing->folded_bytes), "ranksPerCell",
                     (int)ranks_a_cell, "side", (int)divide_up(ranks, ranks_a_cell), "cells", list);
}

/* Each point is a duration and the percentage of operations that took no longer. */
static json_t *cumulative_json(const struct distribution *times)
{
    json_t *points = json_array();
    double seen = 0;
    for (unsigned index = 0; index < times->length; index++) {
        seen += times->counts[index];
        const unsigned next = times->first + index + 1;
        if (index == 0 || next % BUCKETS_A_STEP == 0 || index + 1 == times->length)
            json_array_append_new(points, json_pack("{s:I, s:f}", "x", json_count(ft_bucket_start(next)), "y",
                                                    percent(seen, times->total)));
    }
    return points;
}

static json_t *distributions_json(const struct timing *timing)
{
    json_t *list = json_array();
    FOR_EACH_POINTER(const struct operation_time, operation, timing->operations) {
        const enum ft_role role = operation->op->role;
        const bool repeated = operation->tally.count > timing->run->processes->len;
        if (repeated && role != FT_ROLE_INIT && role != FT_ROLE_FINALIZE && operation->tally.times.total > 0 &&
            json_array_size(list) < DISTRIBUTIONS)
            json_array_append_new(list, json_pack("{s:s, s:s, s:o}", "name", operation->op->name, "kind",
                                                  kind_id(operation->kind), "points",
                                                  cumulative_json(&operation->tally.times)));
    }
    return list;
}

/* Keeps the start of each list, and counts under "omitted" what was cut from it. */
static json_t *shorten_lists(json_t *document)
{
    json_t *omitted = json_object();
    const char *key;
    json_t *list;
    json_object_foreach(document, key, list)
    {
        if (json_array_size(list) > LONGEST_LIST)
            json_object_set_new(omitted, key, json_integer((json_int_t)(json_array_size(list) - LONGEST_LIST)));
        while (json_array_size(list) > LONGEST_LIST)
            json_array_remove(list, json_array_size(list) - 1);
    }
    json_object_set_new(document, "omitted", omitted);
    return document;
}

static json_t *time_json(const struct timing *timing)
{
    json_t *peers = json_array();
    FOR_EACH(const struct pair, pair, timing->pairs)
        json_array_append_new(peers, pair_json(pair));
    json_t *document = timing_json(timing, false);
    json_object_set_new(document, "peers", peers);
    return document;
}

static json_t *titles_json(void)
{
    json_t *titles = json_object();
    for (enum fabric fabric = 0; fabric < FABRIC_COUNT; fabric++)
        json_object_set_new(titles, fabric_id(fabric), json_string(fabric_title(fabric)));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        json_object_set_new(titles, cause_id(cause), json_string(cause_title(cause)));
    return titles;
}

static json_t *parts_json(void)
{
    json_t *parts = json_array();
    for (enum part part = 0; part < PART_COUNT; part++)
        json_array_append_new(parts, json_pack("{s:s+, s:s}", "key", part_id(part), "_ns", "title", part_title(part)));
    return parts;
}

json_t *report_data(const struct timing *timing)
{
    const struct run *run = timing->run;
    json_t *data = json_document(run);
    json_object_set_new(data, "version", json_string(FT_VERSION));
    json_object_set_new(data, "duration_ns", json_integer(json_count(run->duration_ns)));
    json_object_set_new(data, "notes", json_strings(run->notes));
    json_object_set_new(data, "clockNote", json_pack("s?", run_clock_note(run)));
    json_object_set_new(data, "titles", titles_json());
    json_object_set_new(data, "parts", parts_json());
    json_object_set_new(data, "why", shorten_lists(why_json(timing->why)));
    json_object_set_new(data, "time", shorten_lists(time_json(timing)));
    json_object_set_new(data, "rankBars", rank_bars_json(timing));
    json_object_set_new(data, "peerMap", peer_map_json(timing));
    json_object_set_new(data, "distributions", distributions_json(timing));
    return data;
}

/* Sums the pairs up by fabric, and keeps the heaviest pairs and the slow links. */
#include "time/time.h"

enum { PAIRS_KEPT = 100 };

struct gatherer {
    struct timing *timing;
    bool every_pair;
    struct links links;
};

static int compare_weights(const void *a, const void *b)
{
    const struct pair *first = a;
    const struct pair *second = b;
    return first->bytes != second->bytes ? COMPARE(second->bytes, first->bytes) : COMPARE(second->count, first->count);
}

static void add_pair(const struct pair *pair, void *data)
{
    struct gatherer *gatherer = data;
    struct timing *timing = gatherer->timing;
    links_add(pair, &gatherer->links);
    if (!pair->count || !run_process(timing->run, pair->from)->selected)
        return;

    struct fabric_time *total = &timing->fabrics[pair->fabric];
    total->count += pair->count;
    total->bytes += pair->bytes;
    total->transfer_ns += pair_sending_ns(pair);
    if (pair->folded)
        timing->folded_bytes += pair->bytes;
    if (gatherer->every_pair)
        g_array_append_vals(timing->pairs, pair, 1);
    else if (!pair->folded)
        keep_first(timing->pairs, PAIRS_KEPT, pair, compare_weights);
}

void timing_add_traffic(struct timing *timing, const struct timing_options *options)
{
    struct gatherer gatherer = {.timing = timing, .every_pair = options->every_pair};
    timing->pairs = g_array_new(false, false, sizeof(struct pair));
    links_open(&gatherer.links, timing->balance);
    peers_visit(timing->balance, timing->why, add_pair, &gatherer);
    timing->slow_links = links_close(&gatherer.links);
    g_array_sort(timing->pairs, compare_weights);
}

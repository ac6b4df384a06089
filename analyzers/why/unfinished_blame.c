/* The graph of who waits for whom. Its nodes are the processes, and after them the sets of ranks that several await. */
#include "why/unfinished.h"

struct node {
    GArray *targets, *sources; /* guint */
    uint64_t longest_wait_ns;  /* of those that wait for it */
    guint live_targets, live_sources;
    bool awaited, removed;
};

struct graph {
    GArray *places, *nodes;
    GHashTable *groups; /* from a set of ranks to its node */
};

static struct node *node_at(const struct graph *graph, guint index)
{
    return &g_array_index(graph->nodes, struct node, index);
}

static guint add_node(struct graph *graph)
{
    const struct node node = {g_array_new(FALSE, FALSE, sizeof(guint)), g_array_new(FALSE, FALSE, sizeof(guint))};
    g_array_append_val(graph->nodes, node);
    return graph->nodes->len - 1;
}

static void add_edge(struct graph *graph, guint from, guint to)
{
    g_array_append_val(node_at(graph, from)->targets, to);
    g_array_append_val(node_at(graph, to)->sources, from);
    node_at(graph, from)->live_targets++;
    node_at(graph, to)->live_sources++;
}

static void add_edge_to_rank(struct graph *graph, guint from, int rank)
{
    const struct place *place = place_of_rank(graph->places, rank);
    if (place)
        add_edge(graph, from, (guint)(place - &g_array_index(graph->places, struct place, 0)));
}

static guint node_of_group(struct graph *graph, const struct ranks *group)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(graph->groups, group));
    if (index)
        return index;
    index = add_node(graph);
    g_hash_table_insert(graph->groups, (void *)group, GUINT_TO_POINTER(index));
    FOR_EACH(const struct rank_range, range, group->ranges)
        for (int rank = range->first; rank <= range->last; rank++)
            add_edge_to_rank(graph, index, rank);
    return index;
}

static void build(struct graph *graph)
{
    for (guint i = 0; i < graph->places->len; i++)
        add_node(graph);
    for (guint i = 0; i < graph->places->len; i++) {
        const struct place *place = &g_array_index(graph->places, struct place, i);
        if (place->blame != BLAME_NONE)
            continue;
        FOR_EACH(const int, rank, place->peers)
            add_edge_to_rank(graph, i, *rank);
        if (place->group)
            add_edge(graph, i, node_of_group(graph, place->group));
    }
    /* The sets come last, so each has heard from its waiters before it passes their time on. */
    for (guint i = 0; i < graph->nodes->len; i++) {
        const uint64_t wait_ns = i < graph->places->len ? g_array_index(graph->places, struct place, i).for_ns
                                                        : node_at(graph, i)->longest_wait_ns;
        FOR_EACH(const guint, target, node_at(graph, i)->targets) {
            struct node *node = node_at(graph, *target);
            node->awaited = true;
            node->longest_wait_ns = MAX(node->longest_wait_ns, wait_ns);
        }
    }
}

/* Removes, again and again, whatever waits for nobody or is awaited by nobody. Cycles are what remains. */
static void trim(struct graph *graph)
{
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < graph->nodes->len; i++)
        g_array_append_val(queue, i);
    for (guint next = 0; next < queue->len; next++) {
        struct node *node = node_at(graph, g_array_index(queue, guint, next));
        if (node->removed || (node->live_sources && node->live_targets))
            continue;
        node->removed = true;
        FOR_EACH(const guint, target, node->targets)
            node_at(graph, *target)->live_sources--;
        FOR_EACH(const guint, source, node->sources)
            node_at(graph, *source)->live_targets--;
        g_array_append_vals(queue, node->targets->data, node->targets->len);
        g_array_append_vals(queue, node->sources->data, node->sources->len);
    }
}

/* A cycle through a collective is the fault of those that stayed out of it. */
static void blame_cycles(struct graph *graph)
{
    trim(graph);
    bool through_collective = false;
    for (guint i = graph->places->len; i < graph->nodes->len; i++)
        through_collective |= !node_at(graph, i)->removed;
    bool some_missed = false;
    for (guint i = 0; i < graph->places->len; i++)
        some_missed |= !node_at(graph, i)->removed && g_array_index(graph->places, struct place, i).collective;
    for (guint i = 0; i < graph->places->len; i++) {
        struct place *place = &g_array_index(graph->places, struct place, i);
        if (node_at(graph, i)->removed)
            continue;
        if (!through_collective || !some_missed)
            place->blame = BLAME_CYCLE;
        else if (place->collective)
            place->blame = BLAME_MISSED;
    }
}

void blame_by_waits(GArray *places)
{
    struct graph graph = {places, g_array_new(FALSE, FALSE, sizeof(struct node)), g_hash_table_new(NULL, NULL)};
    build(&graph);
    bool someone_went = false;
    FOR_EACH(const struct place, place, places)
        someone_went |= place->blame == BLAME_ENDED || place->blame == BLAME_SILENT;

    /* When a rank has died, whatever the others were doing just then is no fault of theirs. */
    for (guint i = 0; i < places->len && !someone_went; i++) {
        struct place *place = &g_array_index(places, struct place, i);
        if (place->blame == BLAME_NONE && node_at(&graph, i)->awaited && !is_blocked(place))
            place->blame = place->collective ? BLAME_MISSED : BLAME_WAITED_FOR;
    }
    if (!someone_went)
        blame_cycles(&graph);
    for (guint i = 0; i < places->len; i++) {
        struct place *place = &g_array_index(places, struct place, i);
        const uint64_t waited_ns = place->blame == BLAME_EXTRA ? place->for_ns : node_at(&graph, i)->longest_wait_ns;
        place->stalled |= waited_ns >= STALLED_NS;
    }
    FOR_EACH(struct node, node, graph.nodes) {
        g_array_unref(node->targets);
        g_array_unref(node->sources);
    }
    g_array_unref(graph.nodes);
    g_hash_table_unref(graph.groups);
}

/* A launch's settings, libraries and host facts, as traits. */
#include "compare/launch.h"
#include "why/host.h"

enum { MAX_KEYS = 10 };

/* Only what holds from launch to launch: no counter, free space, namespace, address or choice of CPUs. */
static const struct steady_topic {
    const char *topic;
    enum aspect aspect;
    const char *keys[MAX_KEYS];
} steady_topics[] = {
    {"library", ASPECT_LIBRARY, {"path", "version", "build_id", "plugins"}},
    {"load-failure", ASPECT_LIBRARY, {"error"}},
    {"device-node", ASPECT_HOST, {"error", "mode"}},
    {"limit", ASPECT_HOST, {"soft"}},
    {"process", ASPECT_HOST, {"ipc_lock", "sys_ptrace", "seccomp"}},
    {"cpu", ASPECT_HOST, {"count", "online", "quota_percent"}},
    {"shm", ASPECT_HOST, {"size"}},
    {"rdma-device", ASPECT_HOST, {"driver", "uverbs", "firmware", "board", "numa_node", "pcie_speed", "pcie_width"}},
    {"rdma-port", ASPECT_HOST, {"state", "phys_state", "link_layer", "rate", "netdev", "pkeys"}},
    {"rdma-gid", ASPECT_HOST, {"index", "type"}},
    {"adapter", ASPECT_HOST, {"kind", "driver"}},
    {"interface", ASPECT_HOST, {"kind", "mtu", "up", "running"}},
    {"module", ASPECT_HOST, {"version", "out_of_tree"}},
    {"kernel", ASPECT_HOST, {"release", "ptrace_scope", "port_range", "max_map_count", "iommu"}},
    {"ofed", ASPECT_HOST, {"version", "built_for"}},
    {"gpu", ASPECT_HOST, {"driver", "count", "mig_instances"}},
    {"machine", ASPECT_HOST, {"vendor", "product"}},
};

/* A trait being gathered: which ranks have which value. */
struct spread {
    struct trait trait;
    GTree *ranks_by_value;
};

struct gathering {
    GHashTable *spreads;    /* by name */
    GHashTable *fact_ranks; /* by struct fact *, as equal words: most ranks say the same, which is read once */
    GPtrArray *facts;       /* its keys, by first rank: sets of ranks are cheap to build in that order */
};

static void free_ranks(void *ranks)
{
    ranks_clear(ranks);
    g_free(ranks);
}

static void free_spread(void *spread)
{
    g_tree_unref(((struct spread *)spread)->ranks_by_value);
    g_free(spread);
}

static int compare_values(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

/* The set of ranks that have this trait with this value. */
static struct ranks *holders(struct gathering *gathering, const struct trait *trait)
{
    struct spread *spread = g_hash_table_lookup(gathering->spreads, trait->name);
    if (!spread) {
        spread = g_new(struct spread, 1);
        *spread = (struct spread){*trait, g_tree_new_full(compare_values, NULL, NULL, free_ranks)};
        g_hash_table_insert(gathering->spreads, (void *)trait->name, spread);
    }
    struct ranks *ranks = g_tree_lookup(spread->ranks_by_value, trait->value);
    if (!ranks) {
        ranks = g_new0(struct ranks, 1);
        g_tree_insert(spread->ranks_by_value, (void *)trait->value, ranks);
    }
    return ranks;
}

static guint hash_fact(const void *key)
{
    const struct fact *fact = key;
    return g_direct_hash(fact->subject) * 31 + g_direct_hash(fact->details);
}

static gboolean same_fact(const void *left, const void *right)
{
    const struct fact *a = left;
    const struct fact *b = right;
    return a->topic == b->topic && a->subject == b->subject && a->details == b->details;
}

static void note_facts(struct gathering *gathering, const GArray *facts, int rank)
{
    FOR_EACH(struct fact, fact, facts) {
        struct ranks *ranks = g_hash_table_lookup(gathering->fact_ranks, fact);
        if (!ranks) {
            ranks = g_new0(struct ranks, 1);
            g_hash_table_insert(gathering->fact_ranks, fact, ranks);
            g_ptr_array_add(gathering->facts, fact);
        }
        ranks_add(ranks, rank);
    }
}

/* Of a variable given both in the environment and in a file, only the one in force counts. */
static void gather_setting(struct gathering *gathering, const struct run *run, const struct fact *fact,
                           const struct ranks *ranks)
{
    const char *name = intern_printf("setting %s", fact->subject);
    FOR_EACH(const struct rank_range, range, ranks->ranges) {
        for (int64_t rank = range->first; rank <= range->last; rank++) {
            const struct setting *setting = user_setting(run_process(run, rank), fact->subject);
            if (!setting)
                continue;
            const char *note = setting_is_from_file(setting) ? setting_describe(setting) : NULL;
            const struct trait trait = {ASPECT_SETTING, name, setting->value, fact->subject, note};
            ranks_add(holders(gathering, &trait), (int)rank);
        }
    }
}

static void gather_details(struct gathering *gathering, const struct steady_topic *steady, const struct fact *fact,
                           const struct ranks *ranks)
{
    /* Other containers' interfaces come and go. */
    if (same_text(fact->topic, "interface") && g_str_has_prefix(fact->subject, "veth"))
        return;
    for (const char *const *key = steady->keys; *key; key++) {
        const struct trait trait = {
            .aspect = steady->aspect,
            .name = intern_printf("%s %s %s", fact->topic, fact->subject, *key),
            .value = detail(fact->details, *key),
            .subject = fact->subject,
        };
        if (trait.value)
            ranks_merge(holders(gathering, &trait), ranks);
    }
}

static void gather(struct gathering *gathering, const struct run *run, const struct fact *fact,
                   const struct ranks *ranks)
{
    if (same_text(fact->topic, "setting") && detail_number(fact->details, "by_launcher", 0) == 0 &&
        !g_str_has_prefix(fact->subject, "FABTRACE_"))
        gather_setting(gathering, run, fact, ranks);
    for (size_t i = 0; i < G_N_ELEMENTS(steady_topics); i++)
        if (same_text(fact->topic, steady_topics[i].topic))
            gather_details(gathering, &steady_topics[i], fact, ranks);
}

/* "65536", or "65536 (ranks 4-7); unlimited (ranks 0-3)". */
static const char *spread_text(const struct spread *spread, const struct run *run)
{
    enum { MAX_VALUES_SHOWN = 6 };
    g_autoptr(GString) text = g_string_new("");
    int shown = 0;
    for (GTreeNode *node = g_tree_node_first(spread->ranks_by_value); node; node = g_tree_node_next(node)) {
        if (shown == MAX_VALUES_SHOWN) {
            g_string_append_printf(text, "; and %d more", g_tree_nnodes(spread->ranks_by_value) - shown);
            break;
        }
        const struct ranks *ranks = g_tree_node_value(node);
        g_string_append_printf(text, "%s%s", shown++ ? "; " : "", (const char *)g_tree_node_key(node));
        if (ranks_count(ranks) < run->processes->len)
            g_string_append_printf(text, " (%s)", ranks_phrase(ranks));
    }
    return intern(text->str);
}

void launch_add_facts(struct launch *launch, const struct run *run)
{
    g_autoptr(GHashTable) spreads = g_hash_table_new_full(NULL, NULL, NULL, free_spread);
    g_autoptr(GHashTable) fact_ranks = g_hash_table_new_full(hash_fact, same_fact, NULL, free_ranks);
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    struct gathering gathering = {spreads, fact_ranks, facts};
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        note_facts(&gathering, process->facts, process->rank);
        note_facts(&gathering, process->host->facts, process->rank);
    }

    FOR_EACH_POINTER(const struct fact, fact, facts)
        gather(&gathering, run, fact, g_hash_table_lookup(fact_ranks, fact));

    GHashTableIter iterator;
    void *value;
    g_hash_table_iter_init(&iterator, spreads);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        struct spread *spread = value;
        spread->trait.value = spread_text(spread, run);
        launch_add_trait(launch, &spread->trait);
    }
}

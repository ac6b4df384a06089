/* Finds links between hosts whose messages take much longer than those of the same fabric and size elsewhere. */
#include "time/peers.h"

enum { FEWEST_LIKE_LINKS = 3, FEWEST_MESSAGES = 10, TIMES_SLOWER = 4 };

/* A pair of ranks must lose this share of its working time on the link, and then some. */
static const double COST_SHARE = 0.1;
static const double COST_MARGIN_NS = 100 * MILLISECOND;

/* The messages of one size class between two hosts, the lesser name first. */
struct link {
    const struct host *hosts[2];
    enum fabric fabric;
    unsigned size_class;
    double messages, bytes, transfer_ns, working_ns;
    int rank_pairs;
    double usual_ns; /* of a message; 0 if there is too little to compare with */
};

static guint hash_link(gconstpointer entry)
{
    const struct link *link = entry;
    return g_direct_hash(link->hosts[0]) * 31 + g_direct_hash(link->hosts[1]) + link->size_class;
}

static bool are_alike(const struct link *first, const struct link *second)
{
    return first->fabric == second->fabric && first->size_class == second->size_class;
}

static gboolean same_link(gconstpointer a, gconstpointer b)
{
    const struct link *first = a;
    const struct link *second = b;
    return first->hosts[0] == second->hosts[0] && first->hosts[1] == second->hosts[1] && are_alike(first, second);
}

static double message_ns(const struct link *link)
{
    return ratio(link->transfer_ns, link->messages);
}

static int compare_links(const void *a, const void *b)
{
    const struct link *first = *(struct link *const *)a;
    const struct link *second = *(struct link *const *)b;
    if (first->fabric != second->fabric)
        return COMPARE(first->fabric, second->fabric);
    if (first->size_class != second->size_class)
        return COMPARE(first->size_class, second->size_class);
    return COMPARE(message_ns(first), message_ns(second));
}

static const struct rank_time *rank_of(const struct balance *balance, int rank)
{
    const int index = balance_index(balance, rank);
    return index < 0 ? NULL : &g_array_index(balance->ranks, struct rank_time, index);
}

void links_open(struct links *links, const struct balance *balance)
{
    *links = (struct links){balance, g_ptr_array_new_with_free_func(g_free), g_hash_table_new(hash_link, same_link)};
}

void links_add(const struct pair *pair, void *data)
{
    const struct links *links = data;
    /* Only when both ends send are both blocked for as long as the link takes. */
    const bool two_way = pair->count && pair->both_count > pair->count;
    if (!two_way || pair->both_count < FEWEST_MESSAGES)
        return;
    const struct rank_time *from = rank_of(links->balance, pair->from);
    const struct rank_time *to = rank_of(links->balance, pair->to);
    if (!to || strcmp(from->process->host->name, to->process->host->name) >= 0)
        return;
    const struct link key = {.hosts = {from->process->host, to->process->host},
                             .fabric = pair->fabric,
                             .size_class = ft_size_class_of(pair->both_bytes / pair->both_count)};
    struct link *link = g_hash_table_lookup(links->index, &key);
    if (!link) {
        link = g_memdup2(&key, sizeof key);
        g_hash_table_add(links->index, link);
        g_ptr_array_add(links->list, link);
    }
    link->messages += (double)pair->both_count;
    link->bytes += (double)pair->both_bytes;
    link->transfer_ns += (double)pair->transfer_ns;
    link->working_ns += (double)split_working_ns(&from->split);
    link->rank_pairs++;
}

/* The lower quartile: one slow host among three spoils two links of the three. */
static void set_usual_times(GPtrArray *links)
{
    g_ptr_array_sort(links, compare_links);
    struct link **sorted = (struct link **)links->pdata;
    for (guint first = 0, end = 0; first < links->len; first = end) {
        while (end < links->len && are_alike(sorted[first], sorted[end]))
            end++;
        for (guint index = first; end - first >= FEWEST_LIKE_LINKS && index < end; index++)
            sorted[index]->usual_ns = message_ns(sorted[first + (end - first) / 4]);
    }
}

static double cost_ns(const struct link *link)
{
    return link->transfer_ns - link->usual_ns * link->messages;
}

static bool is_slower(const struct link *link)
{
    return link->usual_ns > 0 && message_ns(link) >= TIMES_SLOWER * link->usual_ns;
}

/* The slow links of a host, or one slow link. */
struct suspect {
    struct link sum;
    int compared, slow;
};

static void add_link(struct suspect *suspect, const struct link *link)
{
    struct link *sum = &suspect->sum;
    sum->usual_ns =
        ratio(sum->usual_ns * sum->messages + link->usual_ns * link->messages, sum->messages + link->messages);
    sum->fabric = link->fabric;
    sum->messages += link->messages;
    sum->bytes += link->bytes;
    sum->transfer_ns += link->transfer_ns;
    sum->working_ns = MAX(sum->working_ns, link->working_ns);
    sum->rank_pairs = MAX(sum->rank_pairs, link->rank_pairs);
    suspect->slow++;
}

static GHashTable *sum_by_host(const GPtrArray *links)
{
    GHashTable *hosts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH_POINTER(const struct link, link, links) {
        for (int end = 0; end < 2 && link->usual_ns > 0; end++) {
            struct suspect *host = g_hash_table_lookup(hosts, link->hosts[end]);
            if (!host) {
                host = g_new0(struct suspect, 1);
                host->sum.hosts[0] = link->hosts[end];
                g_hash_table_insert(hosts, (gpointer)link->hosts[end], host);
            }
            host->compared++;
            if (is_slower(link))
                add_link(host, link);
        }
    }
    return hosts;
}

static bool is_slow_host(const struct suspect *host)
{
    return host->slow >= 2 && 4 * host->slow >= 3 * host->compared;
}

static void report(GArray *found, const struct link *link, int links)
{
    if (cost_ns(link) < COST_SHARE * link->working_ns + COST_MARGIN_NS * link->rank_pairs)
        return;
    struct slow_link slow = {.host = link->hosts[0],
                             .other = link->hosts[1],
                             .fabric = link->fabric,
                             .links = links,
                             .messages = whole(link->messages),
                             .bytes = whole(link->bytes),
                             .message_ns = whole(message_ns(link)),
                             .usual_ns = whole(link->usual_ns),
                             .cost_ns = whole(cost_ns(link))};
    g_array_append_val(found, slow);
}

static int compare_costs(const void *a, const void *b)
{
    return COMPARE(((const struct slow_link *)b)->cost_ns, ((const struct slow_link *)a)->cost_ns);
}

GArray *links_close(struct links *gathered)
{
    g_hash_table_unref(gathered->index);
    g_autoptr(GPtrArray) links = gathered->list;
    set_usual_times(links);
    g_autoptr(GHashTable) hosts = sum_by_host(links);
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);

    GArray *found = g_array_new(false, false, sizeof(struct slow_link));
    FOR_EACH_POINTER(const struct link, link, links) {
        if (!is_slower(link))
            continue;
        struct suspect *host = g_hash_table_lookup(hosts, link->hosts[0]);
        if (!is_slow_host(host))
            host = g_hash_table_lookup(hosts, link->hosts[1]);
        if (!is_slow_host(host))
            report(found, link, 1);
        else if (g_hash_table_add(reported, host))
            report(found, &host->sum, host->slow);
    }
    g_array_sort(found, compare_costs);
    return found;
}

const char *slow_link_name(const struct slow_link *link)
{
    return link->other ? intern_printf("between %s and %s", link->host->name, link->other->name)
                       : intern_printf("to and from %s", link->host->name);
}

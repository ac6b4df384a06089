/*
 * Which fabrics carried the program's traffic. Traffic is counted at the topmost layer below MPI that sent it; what
 * that layer sent through lower ones only completes its stack. MPI traffic that no layer accounts for is inferred.
 */
#include "why/layer.h"
#include "why/merge.h"

enum { SCOPES = SCOPE_BETWEEN_HOSTS + 1 };

/* Below this many bytes, MPI sending more than the layers under it proves nothing. */
enum { UNACCOUNTED_BYTES = 64 << 10 };

#define TRANSPORT_LAYERS \
    ((FT_LAYER_BIT(FT_LAYER_COUNT) - 1) & ~FT_LAYER_BIT(FT_LAYER_MPI) & ~FT_LAYER_BIT(FT_LAYER_SYSTEM))

/* What one process sent on one channel, in one scope, from inside one set of layers. */
struct leg {
    const struct channel *channel;
    struct route route;
    enum scope scope;
    unsigned enclosing;
    uint64_t bytes;
};

struct busiest {
    struct path *path;
    uint64_t bytes;
};

/* What is known of one process's traffic; `why->routes` holds these. */
struct traffic {
    struct busiest of_all[SCOPES], of_mpi[SCOPES];
    uint64_t mpi_bytes[SCOPES];
};

static struct traffic *traffic_of(struct why *why, const struct process *process)
{
    struct traffic *traffic = g_hash_table_lookup(why->routes, process);
    if (!traffic) {
        traffic = g_new0(struct traffic, 1);
        g_hash_table_insert(why->routes, (void *)process, traffic);
    }
    return traffic;
}

const struct path *why_path_of(const struct why *why, const struct process *process, enum scope scope)
{
    const struct traffic *traffic = g_hash_table_lookup(why->routes, process);
    return traffic ? traffic->of_all[scope].path : NULL;
}

bool why_used(const struct why *why, const struct process *process, enum fabric fabric)
{
    if (!process)
        return why->fabrics & 1U << fabric;
    FOR_EACH_POINTER(const struct path, path, why_share(why, process)->paths) {
        if (path->fabric == fabric)
            return true;
    }
    return false;
}

static bool is_program_traffic(const struct ft_event_traffic *row)
{
    return row->sent && !(row->enclosing & FT_IN_CONTROL_CALL);
}

bool process_sent_on(const struct process *process, enum ft_layer layer, const char *name)
{
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const struct channel *channel = row->channel ? process_channel(process, row->channel) : NULL;
        if (channel && channel->layer == layer && is_program_traffic(row) && (!name || same_text(channel->name, name)))
            return true;
    }
    return false;
}

static enum scope likely_scope(const struct run *run)
{
    return run->hosts->len > 1 ? SCOPE_BETWEEN_HOSTS : SCOPE_WITHIN_HOST;
}

static enum scope scope_of_peer(const struct run *run, const struct process *process, int32_t id)
{
    const struct peer *peer = process_peer(process, id);
    if (peer ? peer->local : id == FT_PEER_THIS_HOST)
        return SCOPE_WITHIN_HOST;
    return peer || id == FT_PEER_OTHER_HOST ? SCOPE_BETWEEN_HOSTS : likely_scope(run);
}

static void add_to_legs(GArray *legs, const struct run *run, const struct process *process,
                        const struct ft_event_traffic *row)
{
    struct leg wanted = {.channel = process_channel(process, row->channel), .enclosing = row->enclosing};
    if (!wanted.channel || !why_layer(wanted.channel->layer)->describe)
        return;
    const struct leg *described = NULL;
    FOR_EACH(const struct leg, leg, legs)
        described = leg->channel == wanted.channel ? leg : described;
    if (described)
        wanted.route = described->route;
    else
        why_layer(wanted.channel->layer)->describe(process, wanted.channel, &wanted.route);
    wanted.scope = wanted.route.scope ? wanted.route.scope : scope_of_peer(run, process, row->peer);
    FOR_EACH(struct leg, leg, legs) {
        if (leg->channel == wanted.channel && leg->scope == wanted.scope && leg->enclosing == wanted.enclosing) {
            leg->bytes += row->sent_bytes;
            return;
        }
    }
    wanted.bytes = row->sent_bytes;
    g_array_append_val(legs, wanted);
}

static bool is_topmost(const struct leg *leg)
{
    const unsigned above = leg->enclosing & TRANSPORT_LAYERS & ~FT_LAYER_BIT(leg->channel->layer);
    return !above && !leg->route.ignored && !(leg->enclosing & FT_IN_CONTROL_CALL);
}

/* The busiest leg of `layer` that was sent from inside the layer of `top` and could be carrying it. */
static const struct leg *leg_beneath(const GArray *legs, const struct leg *top, enum ft_layer layer)
{
    const bool any_fabric = top->route.fabric == FABRIC_DAPL || top->route.fabric == FABRIC_OTHER;
    const struct leg *best = NULL;
    FOR_EACH(const struct leg, leg, legs) {
        if (leg->channel->layer != layer || layer == top->channel->layer ||
            !(leg->enclosing & FT_LAYER_BIT(top->channel->layer)))
            continue;
        if (any_fabric ? leg->enclosing & FT_IN_CONTROL_CALL : leg->route.fabric != top->route.fabric)
            continue;
        if (!best || (leg->scope == top->scope) > (best->scope == top->scope) ||
            (leg->scope == best->scope && leg->bytes > best->bytes))
            best = leg;
    }
    return best;
}

static int decision_weight(enum decision decision)
{
    return decision == DECIDED_FALLBACK ? 3 : decision == DECIDED_SETTING ? 2 : decision != DECIDED_UNKNOWN;
}

static void push(struct path *path, const char *label)
{
    if (label && *label)
        g_ptr_array_add(path->stack, (void *)intern(label));
}

/* Between equals, the layer that is stacked later, the lower one, decides. */
static void stack_route(struct path *path, enum ft_layer layer, const struct route *route, bool decides)
{
    push(path, route->label);
    path->layers |= FT_LAYER_BIT(layer);
    if (path->fabric == FABRIC_OTHER)
        path->fabric = route->fabric;
    if (!path->device && route->device && *route->device)
        path->device = intern(route->device);
    if (!path->link && route->link && *route->link)
        path->link = intern(route->link);
    if (decides && decision_weight(route->decided_by) >= decision_weight(path->decided_by) &&
        (route->decided_by != DECIDED_UNKNOWN || route->reason)) {
        path->decided_by = route->decided_by;
        path->reason = intern(route->reason);
    }
}

static void keep_busier(struct busiest *busiest, struct path *path, uint64_t bytes)
{
    if (!busiest->path || busiest->path->fabric == FABRIC_SELF ||
        (bytes > busiest->bytes && path->fabric != FABRIC_SELF))
        *busiest = (struct busiest){path, bytes};
}

static void join(struct why *why, const struct process *process, struct path *path, uint64_t bytes)
{
    struct traffic *traffic = traffic_of(why, process);
    why_join(process, &path->ranks, why_share(why, process)->paths, path);
    why->fabrics |= 1U << path->fabric;
    keep_busier(&traffic->of_all[path->scope], path, bytes);
    if (path->layers & FT_LAYER_BIT(FT_LAYER_MPI) && path->fabric != FABRIC_SELF) {
        keep_busier(&traffic->of_mpi[path->scope], path, bytes);
        traffic->mpi_bytes[path->scope] += bytes;
    }
}

/* Takes over the stack of `entry`. */
static void add_path(struct why *why, const struct process *process, struct path entry)
{
    g_autoptr(GString) stack = g_string_new(NULL);
    FOR_EACH_POINTER(const char, label, entry.stack)
        g_string_append_printf(stack, "%s>", label);
    entry.reason = intern(entry.reason);
    const struct identity identity = {{entry.fabric, entry.scope, (uintptr_t)intern(stack->str),
                                       (uintptr_t)entry.device, (uintptr_t)entry.link, entry.inferred, entry.decided_by,
                                       (uintptr_t)entry.reason}};
    bool is_new;
    struct path *path = why_merge(why, why->paths, identity, &entry, sizeof entry, &is_new);
    if (!is_new) {
        g_ptr_array_unref(entry.stack);
        path->bytes += entry.bytes;
        path->bytes_known |= entry.bytes_known;
    }
    join(why, process, path, entry.bytes);
}

static void add_carried(struct why *why, const struct process *process, const GArray *legs, const struct leg *top)
{
    struct path path = {.fabric = top->route.fabric,
                        .scope = top->scope,
                        .stack = g_ptr_array_new(),
                        .channel = top->channel->name,
                        .bytes = top->bytes,
                        .bytes_known = true};
    push(&path, top->route.above);
    if (!top->route.above && top->enclosing & FT_LAYER_BIT(FT_LAYER_MPI)) {
        struct route mpi = {0};
        mpi_describe(process, top->scope, top->channel->layer, &top->route, &mpi);
        mpi.fabric = FABRIC_OTHER;
        stack_route(&path, FT_LAYER_MPI, &mpi, true);
    }
    stack_route(&path, top->channel->layer, &top->route, true);
    const guint own_height = path.stack->len;
    for (enum ft_layer layer = FT_LAYER_MPI + 1; layer < FT_LAYER_COUNT; layer++) {
        const struct leg *beneath = leg_beneath(legs, top, layer);
        if (beneath)
            stack_route(&path, layer, &beneath->route, false);
    }
    if (path.stack->len == own_height)
        push(&path, top->route.below);
    add_path(why, process, path);
}

static void find_carried(struct why *why, const struct process *process)
{
    g_autoptr(GArray) legs = g_array_new(FALSE, FALSE, sizeof(struct leg));
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        if (row->channel && row->sent)
            add_to_legs(legs, why->run, process, row);
    }
    FOR_EACH(const struct leg, leg, legs) {
        if (is_topmost(leg))
            add_carried(why, process, legs, leg);
    }
}

/* What a rank asked of MPI in each scope. */
struct demand {
    bool sends[SCOPES], takes_part[SCOPES];
    uint64_t bytes[SCOPES];
};

static struct demand demand_of(const struct run *run, const struct process *process)
{
    struct demand demand = {0};
    FOR_EACH(const struct ft_event_traffic, row, process->traffic) {
        const int rank = process_peer_rank(process, row->peer);
        if (row->channel || rank == process->rank || (rank < 0 && rank != FT_PEER_OTHER))
            continue;
        const struct process *peer = run_process(run, rank);
        const enum scope scope = !peer                         ? likely_scope(run)
                                 : peer->host == process->host ? SCOPE_WITHIN_HOST
                                                               : SCOPE_BETWEEN_HOSTS;
        demand.takes_part[scope] |= row->sent || row->received;
        /* Where a peer is not in the trace, its scope is a guess, and its bytes prove nothing. */
        demand.sends[scope] |= row->sent && peer;
        demand.bytes[scope] += peer || run->hosts->len == 1 ? row->sent_bytes : 0;
    }
    FOR_EACH(const struct usage, usage, process->usage) {
        if (usage->series->op->layer == FT_LAYER_MPI && usage->series->op->role == FT_ROLE_COLLECTIVE &&
            process->status.size > 1) {
            demand.takes_part[SCOPE_WITHIN_HOST] |= process->host->processes->len > 1;
            demand.takes_part[SCOPE_BETWEEN_HOSTS] |= run->hosts->len > 1;
        }
    }
    return demand;
}

static void add_inferred(struct why *why, const struct process *process, enum scope scope, bool bytes_known,
                         uint64_t bytes)
{
    struct route mpi = {0};
    mpi_describe(process, scope, FT_LAYER_MPI, NULL, &mpi);
    if (mpi.ignored)
        return;
    struct path path = {
        .scope = scope, .stack = g_ptr_array_new(), .inferred = true, .bytes_known = bytes_known, .bytes = bytes};
    stack_route(&path, FT_LAYER_MPI, &mpi, true);
    push(&path, mpi.below);
    add_path(why, process, path);
}

static struct path *mpi_path_of(struct why *why, const struct process *process, enum scope scope)
{
    return traffic_of(why, process)->of_mpi[scope].path;
}

static void infer_from_sends(struct why *why, const struct process *process, const struct demand *demand)
{
    for (enum scope scope = SCOPE_WITHIN_HOST; scope <= SCOPE_BETWEEN_HOSTS; scope++) {
        const uint64_t carried = traffic_of(why, process)->mpi_bytes[scope];
        const uint64_t asked = demand->bytes[scope];
        const bool mostly_unseen = scope == SCOPE_WITHIN_HOST && asked / 2 > carried + UNACCOUNTED_BYTES;
        if (demand->sends[scope] && (!mpi_path_of(why, process, scope) || mostly_unseen))
            add_inferred(why, process, scope, true, asked - carried);
    }
}

/* A rank that only received, or only took part in collectives, shares the path of those around it. */
static void place_the_rest(struct why *why, const GPtrArray *processes, enum scope scope, GHashTable *demands)
{
    struct path *shared = NULL;
    FOR_EACH_POINTER(const struct process, process, processes)
        shared = shared ? shared : mpi_path_of(why, process, scope);
    FOR_EACH_POINTER(const struct process, process, processes) {
        const struct demand *demand = g_hash_table_lookup(demands, process);
        if (!demand->takes_part[scope] || mpi_path_of(why, process, scope))
            continue;
        if (shared)
            join(why, process, shared, 0);
        else
            add_inferred(why, process, scope, false, 0);
    }
}

static int most_traffic_first(gconstpointer left, gconstpointer right)
{
    const struct path *a = *(struct path *const *)left, *b = *(struct path *const *)right;
    /* A rank's messages to itself cross no fabric, however many they are. */
    if ((a->fabric == FABRIC_SELF) != (b->fabric == FABRIC_SELF))
        return a->fabric == FABRIC_SELF ? 1 : -1;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(b->scope, a->scope);
}

void why_find_paths(struct why *why)
{
    const struct run *run = why->run;
    g_autoptr(GHashTable) demands = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        const struct demand demand = demand_of(run, process);
        g_hash_table_insert(demands, (void *)process, g_memdup2(&demand, sizeof demand));
        find_carried(why, process);
        infer_from_sends(why, process, &demand);
    }
    FOR_EACH_POINTER(const struct host, host, run->hosts)
        place_the_rest(why, host->processes, SCOPE_WITHIN_HOST, demands);
    place_the_rest(why, run->processes, SCOPE_BETWEEN_HOSTS, demands);
    g_ptr_array_sort(why->paths, most_traffic_first);
}

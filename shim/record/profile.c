/* The slow paths of a thread's profile: adding rows within their budget, sampling, and what is kept whole. */
#include "record/profile.h"

#include "core/settings.h"
#include "record/journal.h"
#include "record/lttng/sink.h"
#include "record/operations.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    MAX_SERIES = 1 << FT_CELL_SERIES_BITS,
    /* Past these, new sites and then new sizes are folded into others. */
    MAX_SERIES_WITH_SITES = 576,
    MAX_SERIES_WITH_SIZES = 704,
    MAX_RANK_ROWS = 256,
    MAX_HOST_ROWS = 1024,

    /* Past the first of these, only the series that have few cells get all they ask for. */
    CELLS_FOR_ANYONE = 7168,
    MAX_CELLS = 11264,
    FEW_CELLS = 32,
    CELLS_A_ROW = 64,

    TIMELINE_POINTS = 64,
    FIRST_TIMED = 64,       /* calls of an operation that are all timed before sampling begins */
    SAMPLE_EVERY_NS = 8192, /* about how much of an operation's own time may pass between two samples */
    MAX_SAMPLE_GAP = 128,

    /* An operation that has this many samples, and gets them this fast, is in a loop: there the gaps are longer. */
    PLENTY_OF_SAMPLES = 4096,
    LOOP_SAMPLE_NS = 100000,
    LOOP_GAP_FACTOR = 4,
};

struct ft_profile {
    unsigned series_count, series_slots_used, traffic_slots_used;
    uint64_t *free_cells;
    unsigned cell_count;
    uint16_t cell_counts[MAX_SERIES];

    struct ft_event_slowest *slowest[FT_SLOWEST_KEPT];
    uint64_t slowest_least_ns;

    struct ft_timeline_point *points;
    unsigned point_count;
    uint64_t point_interval_ns;

    /* Where counts go when there is no room at all; each such count is also a lost event. */
    bool abandoned;
    struct ft_series spare_series;
    struct ft_event_series spare_row;
    struct ft_event_traffic spare_traffic;
    struct ft_event_thread spare_thread;

    uint64_t sampled_ns[FT_MAX_OPS];
    struct ft_event_series *rows[MAX_SERIES];
    uint32_t cell_offsets[MAX_SERIES + 1][FT_BUCKETS];
};

_Atomic uint64_t ft_paused_tag;

bool ft_profile_open(struct ft_thread *thread)
{
    struct ft_profile *profile =
        mmap(NULL, sizeof *profile, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (profile == MAP_FAILED)
        return false;
    madvise(profile, sizeof *profile, MADV_NOHUGEPAGE);
    profile->spare_series =
        (struct ft_series){.row = &profile->spare_row, .cell_offsets = profile->cell_offsets[MAX_SERIES]};
    profile->point_interval_ns = FT_MILLISECOND;

    size_t size;
    thread->profile = profile;
    thread->journal = (char *)ft_journal_content(&size);
    thread->random = (uint32_t)ft_hash(ft_now()) | 1;
    thread->full = ft_settings()->full;
    thread->operations = thread->full ? ft_operations_new(thread->index) : NULL;
    thread->row = FT_APPEND(thread, .peer = FT_PEER_NONE);
    if (!thread->row)
        thread->row = &profile->spare_thread;
    return true;
}

void ft_profile_abandon(struct ft_thread *thread)
{
    thread->profile->abandoned = true;
    thread->operations = NULL;
}

/* The slot with this key, or the free one where it would go. */
static struct ft_series *series_slot(struct ft_thread *thread, uintptr_t site, uint64_t tag)
{
    size_t at = ft_home_slot(site + tag);
    while (thread->series[at].tag && (thread->series[at].tag != tag || thread->series[at].site != site))
        at = (at + 1) % FT_SERIES_SLOTS;
    return &thread->series[at];
}

static struct ft_series *add_series(struct ft_thread *thread, struct ft_series *slot, uintptr_t site, uint64_t tag)
{
    struct ft_profile *profile = thread->profile;
    const unsigned index = profile->series_count;
    if (index == MAX_SERIES || profile->abandoned) {
        ft_count_lost(1);
        return &profile->spare_series;
    }
    if (site)
        ft_note_module(site);
    struct ft_event_series *row = FT_APPEND(
        series, .site = site, .index = (uint16_t)index, .op = (uint16_t)tag, .inside = (uint16_t)(tag >> FT_TAG_INSIDE),
        .kind = (uint8_t)(tag >> FT_TAG_KIND), .size_class = (uint8_t)(tag >> FT_TAG_SIZE_CLASS),
        .channel = (uint8_t)(tag >> FT_TAG_CHANNEL), .flags = (uint8_t)(tag >> FT_TAG_FLAGS));
    if (!row)
        return &profile->spare_series;
    profile->rows[profile->series_count++] = row;
    profile->series_slots_used++;
    *slot = (struct ft_series){site, tag, row, profile->cell_offsets[index]};
    return slot;
}

/* The series for a key that has none of its own: that of any site, or failing that of any size too. */
static struct ft_series *folded_series(struct ft_thread *thread, uint64_t tag)
{
    const struct ft_profile *profile = thread->profile;
    struct ft_series *slot = series_slot(thread, 0, tag);
    if (!slot->tag && profile->series_count >= MAX_SERIES_WITH_SIZES) {
        tag = (tag & ~((uint64_t)UINT8_MAX << FT_TAG_SIZE_CLASS)) | (uint64_t)FT_SERIES_ANY_SIZE << FT_TAG_FLAGS;
        slot = series_slot(thread, 0, tag);
    }
    return slot->tag ? slot : add_series(thread, slot, 0, tag);
}

struct ft_series *ft_profile_find_series(struct ft_thread *thread, uintptr_t site, uint64_t tag)
{
    struct ft_series *slot = series_slot(thread, site, tag);
    if (slot->tag)
        return slot;
    struct ft_profile *profile = thread->profile;
    if (profile->series_count < MAX_SERIES_WITH_SITES)
        return add_series(thread, slot, site, tag);

    /* An alias spares the next such call the search, while the table has room to keep free. */
    struct ft_series *folded = folded_series(thread, tag);
    slot = series_slot(thread, site, tag);
    if (!slot->tag && folded->tag && profile->series_slots_used < FT_SERIES_SLOTS / 2) {
        profile->series_slots_used++;
        *slot = (struct ft_series){site, tag, folded->row, folded->cell_offsets};
    }
    return folded;
}

static bool has_own_cell(const struct ft_thread *thread, const struct ft_series *series, unsigned bucket)
{
    const uint32_t offset = bucket < FT_BUCKETS ? series->cell_offsets[bucket] : 0;
    return offset && ft_cell_bucket(*(const uint64_t *)(const void *)(thread->journal + offset)) == bucket;
}

static uint32_t nearest_cell(const struct ft_thread *thread, const struct ft_series *series, unsigned bucket,
                             unsigned reach)
{
    for (unsigned distance = 1; distance <= reach; distance++) {
        if (has_own_cell(thread, series, bucket + distance))
            return series->cell_offsets[bucket + distance];
        if (has_own_cell(thread, series, bucket - distance))
            return series->cell_offsets[bucket - distance];
    }
    return 0;
}

/* How many buckets away a time may be counted, to spare a cell. */
static unsigned tolerance(const struct ft_profile *profile, const struct ft_series *series)
{
    if (profile->cell_count >= MAX_CELLS)
        return FT_BUCKETS;
    const bool is_needy = profile->cell_counts[series->row->index] < FEW_CELLS;
    return profile->cell_count < CELLS_FOR_ANYONE || is_needy ? 0 : FT_SUB_BUCKETS / 4;
}

uint32_t ft_profile_add_cell(struct ft_thread *thread, struct ft_series *series, unsigned bucket)
{
    struct ft_profile *profile = thread->profile;
    if (series->row == &profile->spare_row || profile->abandoned)
        return 0;
    series->cell_offsets[bucket] = nearest_cell(thread, series, bucket, tolerance(profile, series));
    if (series->cell_offsets[bucket]) {
        series->row->flags |= FT_SERIES_COARSE;
        return series->cell_offsets[bucket];
    }
    if (profile->cell_count % CELLS_A_ROW == 0)
        profile->free_cells = ft_row_words(FT_APPEND(cells, .cells = {NULL, CELLS_A_ROW}));
    if (!profile->free_cells)
        return 0;
    uint64_t *cell = profile->free_cells++;
    profile->cell_count++;
    profile->cell_counts[series->row->index]++;
    *cell = ft_cell_make(series->row->index, bucket);
    series->cell_offsets[bucket] = (uint32_t)((char *)cell - thread->journal);
    return series->cell_offsets[bucket];
}

static struct ft_traffic_slot *traffic_slot(struct ft_thread *thread, uint64_t key)
{
    size_t at = ft_home_slot(key);
    while (thread->traffic[at].key && thread->traffic[at].key != key)
        at = (at + 1) % FT_TRAFFIC_SLOTS;
    return &thread->traffic[at];
}

struct ft_event_traffic *ft_profile_find_traffic(struct ft_thread *thread, uint64_t key)
{
    struct ft_profile *profile = thread->profile;
    struct ft_traffic_slot *slot = traffic_slot(thread, key);
    /* Below MPI a peer is a host, of which there are few, and it decides a path's scope. */
    const bool is_rank = (int32_t)key >= 0 && !(uint8_t)(key >> FT_TRAFFIC_CHANNEL);
    if (!slot->key && (int32_t)key >= 0 && profile->traffic_slots_used >= (is_rank ? MAX_RANK_ROWS : MAX_HOST_ROWS)) {
        key = (key & ~(uint64_t)UINT32_MAX) | (uint32_t)FT_PEER_OTHER;
        slot = traffic_slot(thread, key);
    }
    if (slot->key)
        return slot->row;
    if (profile->traffic_slots_used >= FT_TRAFFIC_SLOTS * 3 / 4 || profile->abandoned) {
        ft_count_lost(1);
        return &profile->spare_traffic;
    }
    struct ft_event_traffic *row =
        FT_APPEND(traffic, .peer = (int32_t)key, .enclosing = (uint16_t)(key >> FT_TRAFFIC_ENCLOSING),
                  .channel = (uint8_t)(key >> FT_TRAFFIC_CHANNEL), .paused = (key >> FT_TAG_FLAGS) & FT_SERIES_PAUSED);
    if (!row)
        return &profile->spare_traffic;
    profile->traffic_slots_used++;
    *slot = (struct ft_traffic_slot){key, row};
    return row;
}

static uint32_t next_random(struct ft_thread *thread)
{
    thread->random ^= thread->random << 13; /* xorshift32 */
    thread->random ^= thread->random >> 17;
    thread->random ^= thread->random << 5;
    return thread->random;
}

void ft_profile_sample(struct ft_thread *thread, struct ft_series *series, struct ft_key key,
                       struct ft_transfer transfer, uint64_t start_ns, uint64_t end_ns)
{
    struct ft_sampler *sampler = &thread->samplers[key.op];
    if (sampler->weight)
        series->row->flags |= FT_SERIES_SAMPLED;
    ft_profile_time(thread, series, &key, &transfer, start_ns, end_ns, sampler->weight + 1U);
    if (thread->full)
        return;
    if (sampler->taken < PLENTY_OF_SAMPLES && sampler->taken++ < FIRST_TIMED)
        return;
    /* A random gap cannot fall in step with the program's loops. Slow calls can afford to be timed more often. */
    const uint64_t ns = ft_elapsed(start_ns, end_ns);
    uint64_t longest = ns < SAMPLE_EVERY_NS / MAX_SAMPLE_GAP ? MAX_SAMPLE_GAP
                       : ns < SAMPLE_EVERY_NS                ? SAMPLE_EVERY_NS / (uint32_t)ns
                                                             : 1;
    uint64_t *sampled_ns = &thread->profile->sampled_ns[key.op];
    if (sampler->taken == PLENTY_OF_SAMPLES && end_ns - *sampled_ns < LOOP_SAMPLE_NS)
        longest *= LOOP_GAP_FACTOR;
    *sampled_ns = end_ns;
    sampler->skip = sampler->weight = (uint16_t)((next_random(thread) * longest) >> 32);
}

static void keep_if_slowest(struct ft_thread *thread, const struct ft_event_operation *operation)
{
    struct ft_profile *profile = thread->profile;
    if (operation->inside || ft_op_with_id(operation->op)->role < FT_ROLE_SEND || ft_paused_tag)
        return;
    for (size_t i = 0; i < FT_SLOWEST_KEPT; i++) {
        if (!profile->slowest[i]) {
            profile->slowest[i] = ft_journal_append(FT_EVENT_slowest, operation);
            break;
        }
        if (profile->slowest[FT_SLOWEST_KEPT - 1] && profile->slowest[i]->duration_ns < profile->slowest_least_ns) {
            memcpy(profile->slowest[i], operation, offsetof(struct ft_event_operation, slot));
            break;
        }
    }
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < FT_SLOWEST_KEPT; i++) {
        const uint64_t to_beat = profile->slowest[i] ? profile->slowest[i]->duration_ns + 1 : 0;
        least = to_beat < least ? to_beat : least;
    }
    profile->slowest_least_ns = least;
    thread->notable_ns = thread->full ? 0 : least;
}

static struct ft_timeline_point totals(const struct ft_profile *profile, uint64_t now_ns)
{
    struct ft_timeline_point point = {.time_ns = now_ns};
    for (unsigned i = 0; i < profile->series_count; i++) {
        const struct ft_event_series *row = profile->rows[i];
        if (row->inside || row->kind == FT_KIND_COMPLETION || row->flags & FT_SERIES_PAUSED)
            continue;
        point.call_ns += ft_estimated_ns(row);
        point.calls += row->kind == FT_KIND_CALL ? row->count : 0;
        point.bytes += row->bytes;
    }
    return point;
}

/* When the row is full, every other point goes and the interval doubles, so it covers a run of any length. */
static void add_point(struct ft_thread *thread, uint64_t now_ns)
{
    struct ft_profile *profile = thread->profile;
    const size_t words = TIMELINE_POINTS * sizeof(struct ft_timeline_point) / sizeof(uint64_t);
    if (!profile->points)
        profile->points = (void *)ft_row_words(FT_APPEND(timeline, .points = {NULL, words}));
    if (profile->points && profile->point_count == TIMELINE_POINTS) {
        profile->point_count /= 2;
        for (size_t i = 0; i < profile->point_count; i++)
            profile->points[i] = profile->points[2 * i];
        memset(profile->points + profile->point_count, 0, profile->point_count * sizeof *profile->points);
        profile->point_interval_ns = ft_elapsed(profile->points[0].time_ns, now_ns) / profile->point_count;
    }
    if (profile->points)
        profile->points[profile->point_count++] = totals(profile, now_ns);
    thread->next_point_ns = profile->points ? now_ns + profile->point_interval_ns : UINT64_MAX;
}

void ft_profile_note(struct ft_thread *thread, struct ft_event_operation *operation)
{
    const struct ft_profile *profile = thread->profile;
    if (FT_UNLIKELY(profile->abandoned))
        return;
    if (FT_UNLIKELY(operation->duration_ns >= profile->slowest_least_ns))
        keep_if_slowest(thread, operation);
    if (FT_UNLIKELY(operation->end_ns >= thread->next_point_ns) && !operation->inside)
        add_point(thread, operation->end_ns);
    if (thread->operations) {
        ft_operations_add(thread->operations, operation);
        if (FT_UNLIKELY(atomic_load_explicit(&ft_lttng_provider, memory_order_relaxed)))
            ft_lttng_operation(thread->index, operation);
    }
}

void ft_profile_finish(struct ft_thread *thread)
{
    if (thread->profile->points)
        add_point(thread, ft_now());
    if (thread->operations)
        ft_operations_trim(thread->operations);
}

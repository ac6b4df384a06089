/* Which findings are consequences of which. */
#include "why/conclude.h"

enum { MOST_ROOTS_OF_A_CAUSE = 16 };

#define BIT(cause) (UINT64_C(1) << CAUSE_##cause)
_Static_assert(CAUSE_COUNT <= 64, "sets of causes are 64-bit words");

/* What each cause can bring about in the ranks that it affects. */
static const uint64_t effects[CAUSE_COUNT] = {
    [CAUSE_OFED_KERNEL_MISMATCH] = BIT(PORT_DRIVER) | BIT(MISSING_USERLIB) | BIT(PEERMEM) | BIT(HOST_STAGING),
    [CAUSE_PORT_DRIVER] = BIT(NO_IPOIB) | BIT(GID) | BIT(IDLE_RAILS),
    [CAUSE_WRONG_LIB] = BIT(NOT_BUILT),
    [CAUSE_MEMLOCK] = BIT(BAD_AUTOSELECT) | BIT(EXHAUSTION),
    [CAUSE_GID] = BIT(PARTITION_ROUTE) | BIT(CONGESTION),
    [CAUSE_PEERMEM] = BIT(HOST_STAGING),
    [CAUSE_EXHAUSTION] = BIT(FIREWALL_DNS) | BIT(RANKS_DISAGREE) | BIT(SLOW_PROVIDER),
    [CAUSE_WRONG_IFACE] = BIT(FIREWALL_DNS),
    [CAUSE_MTU] = BIT(PARTITION_ROUTE) | BIT(FIREWALL_DNS) | BIT(CONGESTION),
    [CAUSE_EFA_SECGROUP] = BIT(CONGESTION),
    [CAUSE_MR_CACHE] = BIT(REGISTRATION_CHURN),
    [CAUSE_BINDING] = BIT(STRAGGLER),
    [CAUSE_DEGRADED_LINK] = BIT(CONGESTION) | BIT(STRAGGLER),
};

/* What follows from losing a fabric, even in other ranks: they must talk to those that lost it. */
static const uint64_t effects_of_loss = BIT(RANKS_DISAGREE) | BIT(SLOW_PROVIDER);

/* What a fabric's loss looks like to whoever asks for that fabric. */
static const uint64_t echoes_of_loss = BIT(BAD_SETTING) | BIT(NOT_BUILT);

static bool ranks_overlap(const struct ranks *a, const struct ranks *b)
{
    guint next = 0;
    FOR_EACH(const struct rank_range, range, a->ranges) {
        const struct rank_range *others = b->ranges ? (const void *)b->ranges->data : NULL;
        while (others && next < b->ranges->len && others[next].last < range->first)
            next++;
        if (others && next < b->ranges->len && others[next].first <= range->last)
            return true;
    }
    return false;
}

static bool explains(const struct finding *root, const struct finding *finding)
{
    const uint64_t cause = UINT64_C(1) << finding->cause;
    if (root->lost != FABRIC_OTHER && (effects_of_loss & cause))
        return true;
    const bool is_echo = root->lost != FABRIC_OTHER && root->lost == finding->lost && (echoes_of_loss & cause) &&
                         finding->severity == SEVERITY_ERROR;
    return (is_echo || (effects[root->cause] & cause)) && ranks_overlap(&root->ranks, &finding->ranks);
}

/* Causes are listed before their effects, so one pass in that order finds each root before what follows from it. */
static void link_consequences(struct why *why)
{
    g_autoptr(GPtrArray) earlier = g_ptr_array_new();
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const guint candidates = earlier->len;
        FOR_EACH_POINTER(struct finding, finding, why->findings) {
            if (finding->cause != cause)
                continue;
            for (guint i = 0; i < candidates && !finding->follows_from; i++) {
                const struct finding *link = earlier->pdata[i];
                if (!explains(link, finding))
                    continue;
                struct finding *root = (struct finding *)(link->follows_from ? link->follows_from : link);
                finding->follows_from = root;
                root->severity = MIN(root->severity, finding->severity);
            }
            if (finding->severity != SEVERITY_NOTE && earlier->len - candidates < MOST_ROOTS_OF_A_CAUSE)
                g_ptr_array_add(earlier, finding);
        }
    }
}

void why_conclude(struct why *why)
{
    why_find_odd_ones(why);
    why_find_noise(why);
    link_consequences(why);
    why_explain_unused_fabrics(why);
}

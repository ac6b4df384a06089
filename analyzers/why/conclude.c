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

/* A root is as bad as the worst of what follows from it. */
static void follow(struct finding *finding, const struct finding *link)
{
    struct finding *root = (struct finding *)(link->follows_from ? link->follows_from : link);
    finding->follows_from = root;
    root->severity = MIN(root->severity, finding->severity);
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
                if (explains(link, finding))
                    follow(finding, link);
            }
            if (finding->severity != SEVERITY_NOTE && earlier->len - candidates < MOST_ROOTS_OF_A_CAUSE)
                g_ptr_array_add(earlier, finding);
        }
    }
}

/* What only made the job slower, such as shared CPUs, does not explain a failure. */
static bool is_fault(const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR ||
           (finding->severity == SEVERITY_WARNING && finding->lost != FABRIC_OTHER);
}

static void link_possible_effects(struct why *why)
{
    FOR_EACH_POINTER(struct finding, finding, why->findings) {
        if (!finding->may_be_effect || finding->follows_from)
            continue;
        const struct process *process = run_process(why->run, ranks_first(&finding->ranks));
        const struct finding *worst = NULL;
        FOR_EACH_POINTER(const struct finding, other, why_share(why, process)->findings)
            if (!other->may_be_effect && is_fault(other) && (!worst || finding_compare(other, worst) < 0))
                worst = other;
        if (worst)
            follow(finding, worst);
    }
}

void why_conclude(struct why *why)
{
    why_find_odd_ones(why);
    link_consequences(why);
    link_possible_effects(why);
    why_explain_unused_fabrics(why);
}

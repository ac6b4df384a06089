#include "record/registrations.h"

#include "core/recorder.h"
#include "record/facts.h"

#include <inttypes.h>
#include <string.h>

/* A newer buffer takes the slot of an older one, so repeats can be missed but are never made up. */
enum { REMEMBERED_BUFFERS = 1 << 14, FIRST_REPORTED_REPEAT = 64 };

/* Odd and irregular, so that no two plausible sizes differ by a plausible distance between addresses. */
#define SCATTER UINT64_C(0xD6E8FEB86659FD93)

struct totals {
    _Atomic uint64_t count, repeated, repeated_ns;
};

static _Atomic uint64_t remembered[REMEMBERED_BUFFERS];
static struct totals totals[FT_LAYER_COUNT];

static void report(enum ft_layer layer)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail(&details, "count", "%" PRIu64, atomic_load(&totals[layer].count));
    ft_detail(&details, "repeated", "%" PRIu64, atomic_load(&totals[layer].repeated));
    ft_detail(&details, "repeated_ns", "%" PRIu64, atomic_load(&totals[layer].repeated_ns));
    ft_fact("registrations", ft_layer_name(layer), &details);
}

void ft_note_registration(const struct ft_call *call, const void *address)
{
    const enum ft_layer layer = call->op->layer;
    const uint64_t name = (uintptr_t)address + (call->bytes * FT_LAYER_COUNT + layer) * SCATTER;

    totals[layer].count++;
    if (atomic_exchange(&remembered[ft_hash(name) % REMEMBERED_BUFFERS], name) != name)
        return;
    totals[layer].repeated_ns += ft_elapsed(call->span.start_ns, ft_now());

    /* Reporting at each doubling leaves a killed process with totals that are at least half right. */
    const uint64_t repeated = ++totals[layer].repeated;
    if (repeated >= FIRST_REPORTED_REPEAT && (repeated & (repeated - 1)) == 0)
        report(layer);
}

static void report_totals(void)
{
    for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
        if (totals[layer].count)
            report(layer);
}
FT_HOOK(FT_AT_END, report_totals);

static void forget_parents_totals(void)
{
    memset(totals, 0, sizeof totals);
}
FT_HOOK(FT_AT_FORK, forget_parents_totals);

/*
 * Nobody leaves a barrier or an all-reduce before everybody has entered it. So the moment of the last entry lies, on
 * every host, between that host's latest entry and its earliest exit, and usually just before the exit. Lining up the
 * exits aligns the clocks, and the lengths of those windows bound the error.
 */
#include "trace/clocks.h"

#include <math.h>

/* Two moments closer than this, or a rate further off than this, would measure jitter and not the clocks' drift. */
#define SHORTEST_DRIFT_SPAN_NS 100e6
#define LARGEST_DRIFT 1e-3

enum moment { FIRST, LATEST, MOMENTS };

struct window {
    bool seen;
    uint64_t start_ns, end_ns;
};

static const struct ft_event_rendezvous *rendezvous_of(const struct process *process)
{
    const GArray *rows = process->rows[FT_EVENT_rendezvous];
    const struct ft_event_rendezvous *row = rows && rows->len ? (const void *)rows->data : NULL;
    return row && row->first_end_ns ? row : NULL;
}

static void narrow(struct window *window, uint64_t start_ns, uint64_t end_ns)
{
    if (end_ns < start_ns || end_ns == 0)
        return; /* The process died inside the call. */
    window->start_ns = window->seen ? MAX(window->start_ns, start_ns) : start_ns;
    window->end_ns = window->seen ? MIN(window->end_ns, end_ns) : end_ns;
    window->seen = true;
}

static uint64_t width(const struct window *window)
{
    return window->end_ns > window->start_ns ? window->end_ns - window->start_ns : 0;
}

/* The host's windows around the calls that `model` recorded. */
static void find_windows(const struct host *host, const struct process *model, struct window windows[MOMENTS])
{
    const struct ft_event_rendezvous *wanted = rendezvous_of(model);
    windows[FIRST] = windows[LATEST] = (struct window){0};
    FOR_EACH_POINTER(const struct process, process, host->processes) {
        const struct ft_event_rendezvous *row = rendezvous_of(process);
        if (!row || process->rank_base != model->rank_base)
            continue;
        if (row->first_number == wanted->first_number)
            narrow(&windows[FIRST], row->first_start_ns, row->first_end_ns);
        if (row->latest_number == wanted->latest_number)
            narrow(&windows[LATEST], row->latest_start_ns, row->latest_end_ns);
    }
}

static double span(uint64_t from_ns, uint64_t to_ns)
{
    return (double)(int64_t)(to_ns - from_ns);
}

/* The rate at which a clock that counted `own_ns` falls behind one that counted `true_ns`, or NAN if implausible. */
static double drift_between(double own_ns, double true_ns)
{
    const double drift = own_ns >= SHORTEST_DRIFT_SPAN_NS ? true_ns / own_ns - 1 : NAN;
    return fabs(drift) <= LARGEST_DRIFT ? drift : NAN;
}

static void align_by_wall_clock(struct host *host, bool alone)
{
    const struct process *first = host->processes->pdata[0];
    const uint64_t started_ns = first->identity.started_ns;
    const uint64_t started_epoch_ns = started_ns + (uint64_t)first->identity.epoch_offset_ns;
    const double drift =
        drift_between(span(started_ns, first->status.alive_ns), span(started_epoch_ns, first->status.alive_epoch_ns));
    host->clock_offset_ns = first->identity.epoch_offset_ns;
    host->clock_origin_ns = started_ns;
    host->clock_drift = alone || isnan(drift) ? 0 : drift;
    host->clock_uncertainty_ns = alone ? 0 : UINT64_MAX;
}

static void align_to(struct host *host, const struct window own[MOMENTS], const struct host *reference,
                     const struct window theirs[MOMENTS])
{
    uint64_t errors[MOMENTS];
    for (int moment = 0; moment < MOMENTS; moment++) {
        const bool shared = own[moment].seen && theirs[moment].seen;
        errors[moment] = shared ? MAX(width(&own[moment]), width(&theirs[moment])) : UINT64_MAX;
    }
    const enum moment best = errors[LATEST] < errors[FIRST] ? LATEST : FIRST;
    if (errors[best] == UINT64_MAX)
        return;

    host->clock_origin_ns = own[best].end_ns;
    host->clock_offset_ns = (int64_t)((uint64_t)host_time(reference, theirs[best].end_ns) - own[best].end_ns);
    host->clock_uncertainty_ns = errors[best];
    if (MAX(errors[FIRST], errors[LATEST]) == UINT64_MAX)
        return;
    const double drift = drift_between(span(own[FIRST].end_ns, own[LATEST].end_ns),
                                       span((uint64_t)host_time(reference, theirs[FIRST].end_ns),
                                            (uint64_t)host_time(reference, theirs[LATEST].end_ns)));
    if (!isnan(drift)) {
        host->clock_drift = drift;
        host->clock_uncertainty_ns = MAX(errors[FIRST], errors[LATEST]);
    }
}

static const struct process *first_with_rendezvous(const struct run *run)
{
    FOR_EACH_POINTER(const struct process, process, run->processes) {
        if (rendezvous_of(process))
            return process;
    }
    return NULL;
}

void run_align_clocks(struct run *run)
{
    FOR_EACH_POINTER(struct host, host, run->hosts) {
        align_by_wall_clock(host, run->hosts->len == 1);
    }
    const struct process *model = first_with_rendezvous(run);
    if (!model || run->hosts->len == 1)
        return;

    struct host *reference = model->host;
    struct window theirs[MOMENTS];
    find_windows(reference, model, theirs);
    reference->clock_uncertainty_ns = 0;
    FOR_EACH_POINTER(struct host, host, run->hosts) {
        struct window own[MOMENTS];
        find_windows(host, model, own);
        if (host != reference)
            align_to(host, own, reference, theirs);
    }
}

int64_t host_time(const struct host *host, uint64_t time_ns)
{
    const double drift_ns = host->clock_drift * span(host->clock_origin_ns, time_ns);
    return (int64_t)(time_ns + (uint64_t)host->clock_offset_ns + (uint64_t)(int64_t)drift_ns);
}

uint64_t run_time(const struct run *run, const struct host *host, uint64_t time_ns)
{
    const int64_t time = host_time(host, time_ns);
    return time > (int64_t)run->started_epoch_ns ? (uint64_t)time - run->started_epoch_ns : 0;
}

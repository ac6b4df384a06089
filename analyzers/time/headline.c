/* "Is it the network, one slow rank, or my code?" */
#include "time/time.h"

/* Below this share of the wall time, computation is not the answer while something else is large. */
static const double MOSTLY = 0.5;

static const char *culprit_of(enum cause cause)
{
    switch (cause) {
    case CAUSE_BINDING:
        return "Ranks compete for CPUs";
    case CAUSE_REGISTRATION_CHURN:
        return "It is memory registration";
    case CAUSE_STRAGGLER:
        return "It is a slow rank";
    default:
        return "It is the network";
    }
}

static const char *const ANSWERS[PART_COUNT] = {
    [PART_STARTUP] = "It is start-up",
    [PART_COMPUTE] = "It is your code",
    [PART_WAITING] = "Ranks wait for each other",
    [PART_TRANSFER] = "It is communication",
    [PART_BACK_PRESSURE] = "Send queues are full",
    [PART_REGISTRATION] = "It is memory registration",
    [PART_FINALIZE] = "It is shutting down",
};

static enum part largest_part(const struct split *total)
{
    const bool mostly_calls = (double)split_communication_ns(total) > MOSTLY * (double)total->wall_ns;
    enum part largest = PART_TRANSFER;
    for (enum part part = 0; part < PART_COUNT; part++) {
        const bool in_calls = part != PART_STARTUP && part != PART_COMPUTE && part != PART_FINALIZE;
        if ((in_calls || !mostly_calls) && total->parts[part] > total->parts[largest])
            largest = part;
    }
    return largest;
}

const char *timing_headline(const struct timing *timing)
{
    FOR_EACH_POINTER(const struct finding, finding, timing->findings)
        if (finding->severity != SEVERITY_NOTE)
            return intern_printf("%s. %s", culprit_of(finding->cause), finding->summary);

    const struct split *total = &timing->total;
    if (!total->wall_ns)
        return "No time was recorded.";
    const enum part part = largest_part(total);
    return intern_printf("%s: %s takes %.0f%% of the time.", ANSWERS[part], part_title(part),
                         percent((double)total->parts[part], (double)total->wall_ns));
}

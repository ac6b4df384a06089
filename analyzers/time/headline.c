/* "Is it the network, one slow rank, or my code?" */
#include "time/time.h"

/* Past this share of the wall time in calls, the answer is one of their parts, even if another part is larger. */
static const double MOSTLY = 0.5;

/* Past this share without a CPU, the parts say more about the host than about the job. */
static const double CROWDED = 0.33;

static const char *culprit_of(const struct finding *finding)
{
    switch (finding->cause) {
    case CAUSE_BINDING:
        return "Ranks compete for CPUs";
    case CAUSE_REGISTRATION_CHURN:
        return "It is memory registration";
    case CAUSE_STRAGGLER:
        return ranks_count(&finding->ranks) == 1 ? "It is a slow rank" : "It is slow ranks";
    default:
        return "It is the network";
    }
}

/* Each is followed by "N% of the time". */
static const char *const ANSWERS[PART_COUNT] = {
    [PART_STARTUP] = "It is start-up, which takes",
    [PART_COMPUTE] = "It is your code: computation takes",
    [PART_WAITING] = "Ranks wait for each other for",
    [PART_TRANSFER] = "It is communication: transfers take",
    [PART_BACK_PRESSURE] = "Send queues are full: back-pressure takes",
    [PART_REGISTRATION] = "It is memory registration, which takes",
    [PART_FINALIZE] = "It is shutting down, which takes",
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
            return intern_printf("%s. %s", culprit_of(finding), finding->summary);

    const struct split *total = &timing->total;
    if (!total->wall_ns)
        return "No time was recorded.";
    const double wall_ns = (double)total->wall_ns;
    if ((double)total->descheduled_ns > CROWDED * wall_ns)
        return intern_printf("The CPUs are crowded: the job waited for one for %.0f%% of the time.",
                             percent((double)total->descheduled_ns, wall_ns));
    const enum part part = largest_part(total);
    return intern_printf("%s %.0f%% of the time.", ANSWERS[part], percent((double)total->parts[part], wall_ns));
}

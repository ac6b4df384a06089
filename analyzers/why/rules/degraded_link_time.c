/* One host's or link's messages take much longer than the others'. */
#include "time/peers.h"

enum { FEWEST_HOSTS = 3, LINKS_REPORTED = 5 };

static void report_link(struct why *why, const struct slow_link *link)
{
    const struct finding found = {
        .cause = CAUSE_DEGRADED_LINK,
        .severity = SEVERITY_WARNING,
        .confidence = SUSPECTED,
        .summary = intern_printf("Messages %s took %.0f times as long as on other links, which cost %s.",
                                 slow_link_name(link), ratio((double)link->message_ns, (double)link->usual_ns),
                                 format_duration((double)link->cost_ns)),
        .fix = intern_printf("Check the cables, ports and other traffic %s, or leave %s out of the job.",
                             slow_link_name(link), link->other ? "one of them" : "it"),
    };
    struct finding *finding = why_add_host_finding(why, link->host, &found);
    if (link->other)
        why_add_host_finding(why, link->other, &found);
    finding_add_evidence(finding, "%s of about %s over %s took %s each; on links like %s, %s",
                         format_plural(link->messages, "message"),
                         format_bytes(ratio((double)link->bytes, (double)link->messages)), fabric_title(link->fabric),
                         format_duration((double)link->message_ns), link->links > 1 ? "these" : "this",
                         format_duration((double)link->usual_ns));
}

static void find_slow_links(struct why *why)
{
    if (why->run->hosts->len < FEWEST_HOSTS)
        return;
    const struct balance *balance = why->balance;
    struct links gathered;
    links_open(&gathered, balance);
    peers_visit(balance, why, links_add, &gathered);
    g_autoptr(GArray) links = links_close(&gathered);
    for (guint index = 0; index < MIN(links->len, LINKS_REPORTED); index++)
        report_link(why, &g_array_index(links, struct slow_link, index));
}

RUN_RULE(find_slow_links);

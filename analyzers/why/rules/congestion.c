#include "why/symptoms.h"

/* A busy link always has a little of each, so a rise must pass both a count and a share of the port's traffic. */
static const struct sign {
    const char *counter, *meaning;
    int64_t least;
    const char *traffic;
    double least_share;
} signs[] = {
    {"port_xmit_wait", "ticks with data to send and no credit", 1000000, "port_xmit_data", 0.1},
    {"port_xmit_discards", "packets dropped", 1000, "port_xmit_data", 1e-6},
    {"rp_cnp_handled", "requests to slow down", 1000, "port_xmit_data", 1e-5},
    {"np_ecn_marked_roce_packets", "packets marked as congested", 1000, "port_xmit_data", 1e-5},
    {"packet_seq_err", "packets lost on the way", 1000, "port_xmit_data", 1e-6},
    {"local_ack_timeout_err", "acknowledgements that did not come", 1000, "port_xmit_data", 1e-6},
    {"completer_retry_err", "retransmissions", 1000, "sent_pkts", 0.05},
    {"retrans_pkts", "retransmissions", 1000, "tx_pkts", 0.01},
};

static void check_port(struct why *why, const struct host *host, const struct rdma_port *port)
{
    struct finding *finding = NULL;
    for (const struct sign *sign = signs; sign < signs + G_N_ELEMENTS(signs); sign++) {
        const int64_t rise = counter_rise(host_process(host), port, sign->counter);
        if (rise < sign->least ||
            (double)rise < sign->least_share * (double)counter_rise(host_process(host), port, sign->traffic))
            continue;
        if (!finding)
            finding = why_add_host_finding(
                why, host,
                &(struct finding){
                    .cause = CAUSE_CONGESTION,
                    .severity = SEVERITY_WARNING,
                    .confidence = SUSPECTED,
                    .summary = intern_printf(
                        "The network held back %s during the run. Its counters include other jobs on the host.",
                        port->name),
                    .fix = same_text(port->link_layer, "InfiniBand")
                               ? "Ask for hosts under one switch (`sbatch --switches=1`). `ibqueryerrors` and "
                                 "`perfquery` show where packets wait."
                               : "Ask for hosts under one switch, and check flow control (PFC, ECN) on the switches. "
                                 "`rdma statistic` shows the counters.",
                });
        finding_add_evidence(finding, "%s (%s) rose by %s on %s", sign->counter, sign->meaning, format_count(rise),
                             host->name);
    }
}

static void congestion(struct why *why)
{
    FOR_EACH_POINTER(const struct host, host, why->run->hosts)
        FOR_EACH_OF(rdma_port, port, host_process(host))
            check_port(why, host, port);
}
RUN_RULE(congestion);

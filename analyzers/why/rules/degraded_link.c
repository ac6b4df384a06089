/* Links below their speed, by what sysfs says. degraded_link_time.c finds them by their latency. */
#include "why/symptoms.h"

#include <string.h>

#define CHECK_CABLE "Reseat or replace the cable, and check the switch port: `iblinkinfo`, `mlxlink -d %s`."

static struct finding *report(struct why *why, const struct host *host, enum severity severity, const char *summary,
                              const char *fix)
{
    return why_add_host_finding(why, host,
                                &(struct finding){.cause = CAUSE_DEGRADED_LINK,
                                                  .severity = severity,
                                                  .confidence = CONFIRMED,
                                                  .summary = summary,
                                                  .fix = fix});
}

/* A card in an older slot is no fault while the slot is faster than the port. */
static void check_pcie(struct why *why, const struct host *host, const struct rdma_device *device,
                       const struct rdma_port *port)
{
    const double mega_per_giga = 1000;
    const bool is_narrow = device->pcie_width > 0 && device->pcie_width < device->pcie_max_width;
    const bool is_slow = device->pcie_speed > 0 && device->pcie_speed < device->pcie_max_speed;
    if (!is_narrow && !is_slow)
        return;
    const double gigabits = (double)device->pcie_speed * (double)device->pcie_width / mega_per_giga;
    struct finding *finding =
        report(why, host, is_narrow || gigabits < port_gigabits(port) ? SEVERITY_WARNING : SEVERITY_NOTE,
               intern_printf("%s has a PCIe link of x%d at %g GT/s, although it is made for x%d at %g GT/s.",
                             device->name, (int)device->pcie_width, device->pcie_speed / mega_per_giga,
                             (int)device->pcie_max_width, device->pcie_max_speed / mega_per_giga),
               intern_printf("Reseat the adapter or move it to a full slot; `lspci -vv -s %s` shows LnkCap and LnkSta.",
                             shell_word(device->pci_address)));
    finding_add_evidence(finding, "on %s the link carries at most %g Gb/s, and the port runs at %s", host->name,
                         gigabits, port->rate);
}

static void check_errors(struct why *why, const struct host *host, const struct rdma_port *port)
{
    static const struct {
        const char *counter;
        int64_t tolerated;
    } limits[] = {{"link_downed", 0}, {"link_error_recovery", 0}, {"symbol_error", 10}, {"port_rcv_errors", 10}};
    struct finding *finding = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const int64_t rise = counter_rise(host_process(host), port, limits[i].counter);
        if (rise <= limits[i].tolerated)
            continue;
        if (!finding)
            finding = report(why, host, SEVERITY_WARNING,
                             intern_printf("The link of %s had errors during the run.", port->name),
                             intern_printf(CHECK_CABLE, shell_word(port->device)));
        finding_add_evidence(finding, "%s rose by %s on %s", limits[i].counter, format_count(rise), host->name);
    }
}

/* Ports are fellows if they have the same name and kind of adapter on different hosts, or are InfiniBand rails. */
static const char *fellowship(const struct rdma_device *device, const struct rdma_port *port)
{
    return intern_printf("%s %" G_GINT64_FORMAT " %s %s", device->driver, device->product, device->board,
                         same_text(port->link_layer, "InfiniBand") ? port->link_layer : port->name);
}

struct fastest {
    const struct rdma_port *port;
    const struct host *host;
};

static void check_rate(struct why *why, const struct host *host, const struct rdma_port *port,
                       const struct fastest *fastest)
{
    struct finding *finding = NULL;
    const char *fix = intern_printf(CHECK_CABLE, shell_word(port->device));
    if (port_gigabits(port) > 0 && port_gigabits(port) < port_gigabits(fastest->port))
        finding = report(why, host, SEVERITY_WARNING,
                         intern_printf("%s runs at %s, where others of its kind run at %s.", port->name, port->rate,
                                       fastest->port->rate),
                         fix);
    else if (same_text(port->link_layer, "InfiniBand") && strstr(port->rate, "(1X"))
        finding = report(why, host, SEVERITY_WARNING,
                         intern_printf("%s runs on one lane of its cable: %s.", port->name, port->rate), fix);
    finding_add_evidence(finding, "%s on %s: %s", port->name, host->name, port->rate);
    if (fastest->port->rate != port->rate)
        finding_add_evidence(finding, "%s on %s: %s", fastest->port->name, fastest->host->name, fastest->port->rate);
}

static const struct rdma_device *device_if_active(const struct host *host, const struct rdma_port *port)
{
    return port_is_active(port) ? process_rdma_device(host_process(host), port->device) : NULL;
}

static GHashTable *fastest_by_fellowship(const struct run *run)
{
    GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH_POINTER(const struct host, host, run->hosts)
        FOR_EACH_OF(rdma_port, port, host_process(host)) {
            const struct rdma_device *device = device_if_active(host, port);
            const struct fastest *known = device ? g_hash_table_lookup(table, fellowship(device, port)) : NULL;
            if (device && (!known || port_gigabits(port) > port_gigabits(known->port)))
                g_hash_table_insert(table, (void *)fellowship(device, port),
                                    g_memdup2(&(struct fastest){port, host}, sizeof *known));
        }
    return table;
}

static void degraded_links(struct why *why)
{
    g_autoptr(GHashTable) fastest = fastest_by_fellowship(why->run);
    FOR_EACH_POINTER(const struct host, host, why->run->hosts)
        FOR_EACH_OF(rdma_port, port, host_process(host)) {
            const struct rdma_device *device = device_if_active(host, port);
            if (!device)
                continue;
            check_pcie(why, host, device, port);
            check_rate(why, host, port, g_hash_table_lookup(fastest, fellowship(device, port)));
            check_errors(why, host, port);
        }
}
RUN_RULE(degraded_links);

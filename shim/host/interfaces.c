/* Network interfaces and their addresses, as the kernel lists them for this network namespace. */
#include "core/files.h"
#include "host/parts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <string.h>

/* A host that runs containers has an interface without an address for each. */
enum { MOST_WITHOUT_ADDRESS = 16, MOST_INTERFACES = 64 };

static void add_address(struct ft_list *addresses, const struct ifaddrs *entry)
{
    const int family = entry->ifa_addr->sa_family;
    if (!entry->ifa_netmask || (family != AF_INET && family != AF_INET6))
        return;
    const size_t offset =
        family == AF_INET ? offsetof(struct sockaddr_in, sin_addr) : offsetof(struct sockaddr_in6, sin6_addr);
    const size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    int prefix = 0;
    for (size_t i = 0; i < size; i++)
        prefix += __builtin_popcount(((const unsigned char *)entry->ifa_netmask)[offset + i]);
    char text[INET6_ADDRSTRLEN];
    if (inet_ntop(family, (const char *)entry->ifa_addr + offset, text, sizeof text))
        ft_list_add(addresses, "%s/%d", text, prefix);
}

/* An address may be listed under a label, "eth0:1". */
static void find_addresses(struct ft_list *addresses, const struct ifaddrs *all, const char *name)
{
    const size_t length = strlen(name);
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        if (entry->ifa_addr && strcspn(entry->ifa_name, ":") == length && ft_starts_with(entry->ifa_name, name))
            add_address(addresses, entry);
}

static void add_kind(struct ft_details *details, const struct ifaddrs *link, const char *folder)
{
    const struct sockaddr_ll *hardware = (const void *)link->ifa_addr;
    char event[FT_ATTRIBUTE_SIZE];
    const char *type = ft_read_file(event, sizeof event, "%s/uevent", folder) > 0 ? strstr(event, "DEVTYPE=") : NULL;
    if (link->ifa_flags & IFF_LOOPBACK) {
        ft_detail_text(details, "kind", "loopback");
    } else if (hardware && hardware->sll_hatype == ARPHRD_INFINIBAND) {
        ft_detail_text(details, "kind", "ipoib");
    } else if (type) {
        type += strlen("DEVTYPE=");
        ft_detail(details, "kind", "%.*s", (int)strcspn(type, "\n"), type);
    } else {
        ft_detail_text(details, "kind", hardware && hardware->sll_hatype == ARPHRD_ETHER ? "ethernet" : "other");
    }
}

static void record_interface(const struct ifaddrs *link, const struct ft_list *addresses)
{
    char folder[FT_SHORT_PATH_SIZE];
    char hardware[FT_ATTRIBUTE_SIZE];
    snprintf(folder, sizeof folder, "/sys/class/net/%s", link->ifa_name);
    struct ft_details details;
    ft_details_clear(&details);
    add_kind(&details, link, folder);
    ft_detail_file(&details, "mtu", folder, "mtu");
    ft_detail(&details, "up", "%d", (link->ifa_flags & IFF_UP) != 0);
    ft_detail(&details, "running", "%d", (link->ifa_flags & IFF_RUNNING) != 0);
    ft_detail(&details, "is_virtual", "%d", !*ft_link_target(hardware, folder, "device"));
    ft_detail_text(&details, "addresses", addresses->text);
    ft_host_fact("interface", link->ifa_name, &details);
}

void ft_record_interfaces(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return;
    int recorded = 0;
    int without_address = 0;
    for (const struct ifaddrs *link = all; link && recorded < MOST_INTERFACES; link = link->ifa_next) {
        if (link->ifa_addr && link->ifa_addr->sa_family != AF_PACKET)
            continue;
        struct ft_list addresses = {""};
        find_addresses(&addresses, all, link->ifa_name);
        if (addresses.text[0] || without_address++ < MOST_WITHOUT_ADDRESS) {
            record_interface(link, &addresses);
            recorded++;
        }
    }
    freeifaddrs(all);
}

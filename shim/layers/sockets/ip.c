#include "layers/sockets/ip.h"

#include "core/files.h"
#include "core/lock.h"
#include "record/facts.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_ADDRESSES = 256, IPV4_OFFSET = 12, IPV6_LINE_SIZE = 64 };

struct own_address {
    struct in6_addr address;
    char interface[IFNAMSIZ];
};

/* Read once, without getifaddrs, which allocates. */
static struct own_address own_addresses[MAX_ADDRESSES];
static size_t own_count;
static atomic_bool listed;

static struct in6_addr mapped(struct in_addr address)
{
    struct in6_addr result = {.s6_addr = {[IPV4_OFFSET - 2] = UINT8_MAX, UINT8_MAX}};
    memcpy(&result.s6_addr[IPV4_OFFSET], &address, sizeof address);
    return result;
}

bool ft_ip_parse(struct ft_ip *ip, const void *address, size_t size)
{
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } copy = {0};
    if (!address || size < sizeof copy.v4)
        return false;
    memcpy(&copy, address, size < sizeof copy ? size : sizeof copy);
    if (copy.v4.sin_family == AF_INET)
        ip->address = mapped(copy.v4.sin_addr);
    else if (copy.v6.sin6_family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id))
        ip->address = copy.v6.sin6_addr;
    else
        return false;
    ip->port = ntohs(copy.v4.sin_port);
    if (IN6_IS_ADDR_V4MAPPED(&ip->address))
        inet_ntop(AF_INET, &ip->address.s6_addr[IPV4_OFFSET], ip->text, sizeof ip->text);
    else
        inet_ntop(AF_INET6, &ip->address, ip->text, sizeof ip->text);
    return true;
}

static bool list_ipv4(void)
{
    static struct ifreq entries[MAX_ADDRESSES];
    struct ifconf list = {.ifc_len = sizeof entries, .ifc_req = entries};
    const int descriptor = (int)syscall(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return false;
    if (syscall(SYS_ioctl, descriptor, SIOCGIFCONF, &list))
        list.ifc_len = 0;
    ft_close(descriptor);
    for (size_t i = 0; i < (size_t)list.ifc_len / sizeof *entries; i++) {
        struct sockaddr_in address;
        memcpy(&address, &entries[i].ifr_addr, sizeof address);
        struct own_address *own = &own_addresses[own_count++];
        own->address = mapped(address.sin_addr);
        /* "eth0:1" is a label for an address of eth0. */
        memcpy(own->interface, entries[i].ifr_name, strcspn(entries[i].ifr_name, ":"));
    }
    return true;
}

static void list_ipv6(void)
{
    static char text[MAX_ADDRESSES * IPV6_LINE_SIZE];
    if (ft_read_file(text, sizeof text, "/proc/net/if_inet6") <= 0)
        return;
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line && own_count < MAX_ADDRESSES;
         line = strtok_r(NULL, "\n", &rest)) {
        struct own_address *own = &own_addresses[own_count];
        char digits[2 * sizeof own->address + 1];
        if (sscanf(line, "%32s %*s %*s %*s %*s %15s", digits, own->interface) != 2)
            return;
        for (size_t i = 0; i < sizeof own->address; i++)
            sscanf(&digits[2 * i], "%2hhx", &own->address.s6_addr[i]);
        own_count++;
    }
}

static bool list_own_addresses(void)
{
    static struct ft_lock lock;
    FT_KEEP_ERRNO;
    ft_lock(&lock);
    if (!listed && list_ipv4()) {
        list_ipv6();
        listed = true;
    }
    ft_unlock(&lock);
    return listed;
}

const char *ft_ip_interface(const struct ft_ip *ip)
{
    if (IN6_IS_ADDR_LOOPBACK(&ip->address) ||
        (IN6_IS_ADDR_V4MAPPED(&ip->address) && ip->address.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET))
        return "lo";
    if (!listed && !list_own_addresses())
        return NULL;
    for (size_t i = 0; i < own_count; i++)
        if (IN6_ARE_ADDR_EQUAL(&own_addresses[i].address, &ip->address))
            return own_addresses[i].interface;
    return NULL;
}

int32_t ft_ip_peer(const struct ft_ip *ip)
{
    return ft_peer(ip->text, ft_ip_interface(ip));
}

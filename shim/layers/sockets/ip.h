/* IP addresses, and which of them are this host's. Nothing here allocates or changes errno. */
#ifndef FT_IP_H
#define FT_IP_H

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>

struct ft_ip {
    struct in6_addr address; /* an IPv4 address is mapped */
    uint16_t port;
    char text[INET6_ADDRSTRLEN];
};

/* False unless `address` is a whole IPv4 or IPv6 socket address. It need not be aligned. */
bool ft_ip_parse(struct ft_ip *ip, const void *address, size_t size);

/* The name of this host's interface with that address, or NULL. */
const char *ft_ip_interface(const struct ft_ip *ip);

/* The ft_peer() of the host at that address. */
int32_t ft_ip_peer(const struct ft_ip *ip);

#endif

#ifndef FT_DAPL_ADDRESS_H
#define FT_DAPL_ADDRESS_H

#include <arpa/inet.h>
#include <stddef.h>

/* An adapter's address as text, or NULL. Providers that address by LID and QP number claim AF_INET6, so only IPv4. */
static inline const char *ft_dapl_address(const struct sockaddr *address, char text[INET_ADDRSTRLEN])
{
    if (!address || address->sa_family != AF_INET)
        return NULL;
    return inet_ntop(AF_INET, &((const struct sockaddr_in *)(const void *)address)->sin_addr, text, INET_ADDRSTRLEN);
}

#endif

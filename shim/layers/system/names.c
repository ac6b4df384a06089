/* Host names: what they resolved to, or why they did not. */
#include "core/recorder.h"
#include "core/symbols.h"
#include "host/parts.h"
#include "layers/system/system.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>

enum { MOST_NAMES = 16, MOST_ADDRESSES = 8 };

/* Libraries also pass addresses, and URIs that they expect to fail. */
static bool is_host_name(const char *name)
{
    return name && !strchr(name, ':') && name[strspn(name, "0123456789.")] != '\0';
}

static bool lists_address(const struct ft_details *details, const char *address)
{
    for (const char *at = details->text; (at = strchr(at, '=')); at++) {
        if (strcspn(at + 1, "\n") == strlen(address) && ft_starts_with(at + 1, address))
            return true;
    }
    return false;
}

static void add_address(struct ft_details *details, int family, const void *address)
{
    char text[INET6_ADDRSTRLEN];
    if (inet_ntop(family, address, text, sizeof text) && !lists_address(details, text))
        ft_detail_text(details, "address", text);
}

static void record_resolution(const char *name, const struct ft_details *addresses)
{
    static atomic_int recorded;
    if (atomic_fetch_add(&recorded, 1) < MOST_NAMES)
        ft_fact("resolve", name, addresses);
}

static void report_failure(struct ft_op *op, uintptr_t site, const char *name, int code, const char *error,
                           const char *message)
{
    struct ft_details details;
    ft_details_clear(&details);
    ft_detail_text(&details, "name", name);
    ft_report_failure(op, site, code, error, message, &details);
}

static const char *lookup_error_name(int code)
{
    switch (code) {
    case EAI_NONAME:
        return "EAI_NONAME";
    case EAI_AGAIN:
        return "EAI_AGAIN";
    case EAI_NODATA:
        return "EAI_NODATA";
    case EAI_ADDRFAMILY:
        return "EAI_ADDRFAMILY";
    case EAI_SYSTEM:
        return "EAI_SYSTEM";
    default:
        return "EAI_FAIL";
    }
}

static void note_addresses(const char *name, const struct addrinfo *found)
{
    struct ft_details details;
    ft_details_clear(&details);
    for (int count = 0; found && count < MOST_ADDRESSES; found = found->ai_next, count++)
        if (found->ai_family == AF_INET)
            add_address(&details, AF_INET, &((const struct sockaddr_in *)(void *)found->ai_addr)->sin_addr);
        else if (found->ai_family == AF_INET6)
            add_address(&details, AF_INET6, &((const struct sockaddr_in6 *)(void *)found->ai_addr)->sin6_addr);
    record_resolution(name, &details);
}

FT_INTERPOSE(ft_libc, getaddrinfo);
FT_EXPORT int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
    static struct ft_op op = FT_OP(SYSTEM, CONNECT, "getaddrinfo");
    const int code = FT_NEXT(getaddrinfo)(name, service, hints, found);
    FT_KEEP_ERRNO;
    const bool asks_for_number = hints && (hints->ai_flags & AI_NUMERICHOST);
    if (!ft_recording() || asks_for_number || !is_host_name(name) || !ft_is_fabric_caller(FT_CALLER))
        return code;
    if (code == 0)
        note_addresses(name, *found);
    else
        report_failure(&op, FT_CALLER, name, code, lookup_error_name(code), gai_strerror(code));
    return code;
}

FT_INTERPOSE(ft_libc, gethostbyname);
FT_EXPORT struct hostent *gethostbyname(const char *name)
{
    static struct ft_op op = FT_OP(SYSTEM, CONNECT, "gethostbyname");
    struct hostent *host = FT_NEXT(gethostbyname)(name);
    FT_KEEP_ERRNO;
    if (!ft_recording() || !is_host_name(name) || !ft_is_fabric_caller(FT_CALLER))
        return host;
    if (!host) {
        report_failure(&op, FT_CALLER, name, h_errno, h_errno == TRY_AGAIN ? "TRY_AGAIN" : "HOST_NOT_FOUND",
                       hstrerror(h_errno));
        return NULL;
    }
    struct ft_details details;
    ft_details_clear(&details);
    for (int i = 0; i < MOST_ADDRESSES && host->h_addr_list[i]; i++)
        add_address(&details, host->h_addrtype, host->h_addr_list[i]);
    record_resolution(name, &details);
    return host;
}

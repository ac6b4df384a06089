#include "layers/libfabric/library.h"

#include "core/files.h"

#include <errno.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <string.h>

const struct ft_library ft_libfabric = {FT_LAYER_LIBFABRIC, {"libfabric.so.1"}};

enum { ERROR_NAME_SIZE = 32, FLAG_LIST_SIZE = 256 };

struct name {
    uint64_t value;
    const char *text;
};

/* clang-format off */
#define NAME(constant) {constant, #constant}
static const struct name own_errors[] = {
    NAME(FI_EOTHER), NAME(FI_ETOOSMALL), NAME(FI_EOPBADSTATE), NAME(FI_EAVAIL), NAME(FI_EBADFLAGS), NAME(FI_ENOEQ),
    NAME(FI_EDOMAIN), NAME(FI_ENOCQ), NAME(FI_ECRC), NAME(FI_ETRUNC), NAME(FI_ENOKEY), NAME(FI_ENOAV),
    NAME(FI_EOVERRUN), NAME(FI_ENORX), {0, NULL}};
static const struct name endpoint_types[] = {NAME(FI_EP_MSG), NAME(FI_EP_DGRAM), NAME(FI_EP_RDM), {0, NULL}};
static const struct name threading_models[] = {
    NAME(FI_THREAD_SAFE), NAME(FI_THREAD_FID), NAME(FI_THREAD_DOMAIN), NAME(FI_THREAD_COMPLETION),
    NAME(FI_THREAD_ENDPOINT), {0, NULL}};
static const struct name capabilities[] = {
    NAME(FI_MSG), NAME(FI_RMA), NAME(FI_TAGGED), NAME(FI_ATOMIC), NAME(FI_MULTICAST), NAME(FI_COLLECTIVE),
    NAME(FI_MULTI_RECV), NAME(FI_TRIGGER), NAME(FI_FENCE), NAME(FI_HMEM), NAME(FI_LOCAL_COMM), NAME(FI_REMOTE_COMM),
    NAME(FI_RMA_EVENT), NAME(FI_SOURCE), NAME(FI_NAMED_RX_CTX), NAME(FI_DIRECTED_RECV), {0, NULL}};
/* clang-format on */

static const char *name_of(const struct name *names, uint64_t value)
{
    while (names->text && names->value != value)
        names++;
    return names->text;
}

static const char *error_name(int code, char text[ERROR_NAME_SIZE])
{
    const char *name = name_of(own_errors, (uint64_t) - (int64_t)code);
    if (name)
        return name;
    if (-code >= FI_ERRNO_OFFSET)
        snprintf(text, ERROR_NAME_SIZE, "FI_ERRNO_%d", -code);
    else
        snprintf(text, ERROR_NAME_SIZE, "FI_%s", ft_errno_name(-code));
    return text;
}

static const char *error_message(int code)
{
    __typeof__(fi_strerror) *describe = ft_lookup(&ft_libfabric, "fi_strerror", NULL);
    return describe ? describe(-code) : NULL;
}

bool ofi_call_open(struct ft_call *call, struct ft_op *op, uintptr_t site)
{
    return !ft_inside(FT_LAYER_LIBFABRIC) && ft_call_open(call, op, site);
}

int ofi_call_leave(struct ft_call *call, int result)
{
    FT_KEEP_ERRNO;
    char name[ERROR_NAME_SIZE];
    if (result < 0)
        ft_call_fail(call, result, error_name(result, name), error_message(result));
    ft_call_leave(call);
    return result;
}

void ofi_report(struct ft_op *op, uintptr_t site, int code, const char *message, const struct ft_details *details)
{
    FT_KEEP_ERRNO;
    char name[ERROR_NAME_SIZE];
    if (!message && -code < FI_ERRNO_OFFSET)
        message = strerror(-code);
    ft_report_failure(op, site, code, error_name(code, name), message, details);
}

static void describe_capabilities(struct ft_details *details, uint64_t caps)
{
    char list[FLAG_LIST_SIZE];
    size_t length = 0;
    for (const struct name *name = capabilities; name->text; name++)
        if (caps & name->value)
            length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", length ? "," : "", name->text);
    if (length)
        ft_detail_text(details, "caps", list);
}

void ofi_describe_info(struct ft_details *details, const struct fi_info *info)
{
    if (!info)
        return;
    if (info->fabric_attr) {
        ft_detail_text(details, "provider", info->fabric_attr->prov_name);
        ft_detail_text(details, "fabric", info->fabric_attr->name);
    }
    if (info->domain_attr)
        ft_detail_text(details, "domain", info->domain_attr->name);
    if (info->ep_attr)
        ft_detail_text(details, "type", name_of(endpoint_types, info->ep_attr->type));
    describe_capabilities(details, info->caps);
    if (info->mode)
        ft_detail(details, "mode", "%#llx", (unsigned long long)info->mode);
    if (info->domain_attr) {
        ft_detail_text(details, "threading", name_of(threading_models, info->domain_attr->threading));
        if (info->domain_attr->mr_mode)
            ft_detail(details, "mr_mode", "%#x", (unsigned)info->domain_attr->mr_mode);
    }
}

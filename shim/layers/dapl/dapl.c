#include "layers/dapl/dapl.h"

const struct ft_library ft_dat = {FT_LAYER_DAPL, {"libdat2.so.2"}};

struct decoded {
    const char *type, *subtype;
};

/* libdat2's own names, which are those of the constants: "DAT_PROVIDER_NOT_FOUND", "DAT_NAME_NOT_REGISTERED". */
static struct decoded decode(DAT_RETURN result)
{
    __typeof__(dat_strerror) *name = ft_lookup(&ft_dat, "dat_strerror", NULL);
    struct decoded decoded = {0};
    if (!name || name(result, &decoded.type, &decoded.subtype) != DAT_SUCCESS)
        return (struct decoded){"unknown", NULL};
    if (DAT_GET_SUBTYPE(result) == DAT_NO_SUBTYPE)
        decoded.subtype = NULL;
    return decoded;
}

DAT_RETURN ft_dapl_leave(struct ft_call *call, DAT_RETURN result)
{
    if (result != DAT_SUCCESS) {
        const struct decoded decoded = decode(result);
        ft_call_fail(call, result, decoded.type, decoded.subtype);
    }
    ft_call_leave(call);
    return result;
}

void ft_dapl_report(struct ft_op *op, uintptr_t site, DAT_RETURN result, const struct ft_details *details)
{
    const struct decoded decoded = decode(result);
    ft_report_failure(op, site, result, decoded.type, decoded.subtype, details);
}

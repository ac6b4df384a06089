/* What the files of the DAPL layer share. Only uDAPL 2.0 is wrapped: 1.2 has the same names with other arguments. */
#ifndef FT_DAPL_H
#define FT_DAPL_H

#include "core/symbols.h"
#include "record/call.h"

#define DAT_EXTENSIONS 1
#include <dat2/udat.h>
#include <netinet/in.h>

FT_SHARED const struct ft_library ft_dat;

/* Declares `traced_NAME` as the wrapper of libdat2's NAME. */
#define FT_DAPL_WRAPPER(name)              \
    static __typeof__(name) traced_##name; \
    FT_INTERPOSE_VERSION(ft_dat, traced_##name, #name, "DAT_2.0")
#define FT_DAPL_NEXT(name) FT_NEXT(traced_##name)

/* Ends a control call that returned `result`, and returns that. */
DAT_RETURN ft_dapl_leave(struct ft_call *call, DAT_RETURN result);

/* Records the failure of a data call. */
FT_COLD void ft_dapl_report(struct ft_op *op, uintptr_t site, DAT_RETURN result, const struct ft_details *details);

/* The channel of an open interface adapter, or 0. */
uint8_t ft_dapl_channel(DAT_IA_HANDLE adapter);

#endif

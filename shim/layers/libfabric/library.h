/* The program's libfabric, and its words for errors and attributes. */
#ifndef FT_OFI_LIBRARY_H
#define FT_OFI_LIBRARY_H

#include "core/symbols.h"
#include "record/call.h"

#include <rdma/fabric.h>

FT_SHARED const struct ft_library ft_libfabric;

/* Like ft_call_open, but false too for a call that libfabric makes to itself, whose objects are left alone. */
bool ofi_call_open(struct ft_call *call, struct ft_op *op, uintptr_t site);

/* Leaves the call, as failed if `result` is negative, and returns `result`. */
int ofi_call_leave(struct ft_call *call, int result);

/* Reports a failure on a data path. `code` is negative; `message` is the provider's own, or NULL. */
FT_COLD void ofi_report(struct ft_op *op, uintptr_t site, int code, const char *message,
                        const struct ft_details *details);

/* Adds what `info` asks for or offers. It reads only the members that every version of the structure has. */
void ofi_describe_info(struct ft_details *details, const struct fi_info *info);

#endif

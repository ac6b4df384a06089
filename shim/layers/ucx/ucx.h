/* What the files of the UCX layer share. */
#ifndef FT_UCX_H
#define FT_UCX_H

#include "core/symbols.h"
#include "record/call.h"

#include <ucp/api/ucp.h>

FT_SHARED const struct ft_library ft_ucp, ft_uct, ft_ucs;

/* One of libucp's functions that the shim calls for itself, or NULL. */
#define FT_UCP_FUNCTION(name) ((__typeof__(name) *)ft_lookup(&ft_ucp, #name, NULL))

/*
 * UCX's older calls are written in terms of its `_nbx` ones, so one operation can reach two wrappers. The older
 * wrapper sets this, and the `_nbx` wrapper clears it and stands aside.
 */
FT_SHARED FT_THREAD_LOCAL bool ft_ucx_delegating;

/* 13 for UCX 1.13; 0 if it is not known. */
unsigned ft_ucx_minor_version(void);

/* Records the failure of a data call, a request or an endpoint. `details` may be NULL. */
FT_COLD void ft_ucx_report(struct ft_op *op, uintptr_t site, ucs_status_t status, const struct ft_details *details);

/* Ends a control call that returned `status`, and returns that. */
ucs_status_t ft_ucx_leave(struct ft_call *call, ucs_status_t status);

/* Calls `visit` for each line that `print` writes about `object`. The line may be changed. */
void ft_ucx_each_line(void (*print)(void *object, FILE *stream), void *object, void (*visit)(char *line, void *data),
                      void *data);

/* Starts keeping UCX's errors, warnings and diagnostics, without changing what it prints. */
void ft_ucx_capture_log(void);

#endif

/*
 * Wrappers for the control calls of rdma-core's libraries, which all report failure the same way: NULL with errno,
 * -1 with errno, or an errno as the result.
 *
 * `before` and `after` are statements that can use the parameters and `details`. `after` runs on success, and can use
 * `result` as well as what `before` declared. A library's calls to itself pass through unrecorded.
 */
#ifndef FT_VERBS_CONTROL_H
#define FT_VERBS_CONTROL_H

#include "core/symbols.h"
#include "record/call.h"

#include <errno.h>

static inline int ft_verbs_status_error(int status)
{
    return status == -1 ? errno : status < 0 ? -status : status;
}

static inline int ft_verbs_pointer_error(const void *pointer)
{
    (void)pointer;
    return errno;
}

/* Adds to a failed call how much memory the process had pinned, if it may have run into its limit. */
void ft_verbs_note_pinned(struct ft_call *call);

#define FT_VERBS_FAILED(result) _Generic(result, int : (result) != 0, default : (result) == 0)
#define FT_VERBS_ERROR(result) _Generic(result, int : ft_verbs_status_error, default : ft_verbs_pointer_error)(result)

#define FT_CONTROL_BODY(layer, role, name, type, next, arguments, before, after)  \
    {                                                                             \
        static struct ft_op op = FT_OP(layer, role, name);                        \
        const uintptr_t caller = FT_CALLER;                                       \
        struct ft_call call;                                                      \
        if (ft_inside(FT_LAYER_##layer) || !ft_call_open(&call, &op, caller))     \
            return next arguments;                                                \
        struct ft_details *const details __attribute__((unused)) = &call.details; \
        const int errno_before = errno;                                           \
        before;                                                                   \
        ft_call_enter(&call);                                                     \
        errno = errno_before;                                                     \
        type result = next arguments;                                             \
        FT_KEEP_ERRNO;                                                            \
        if (FT_VERBS_FAILED(result)) {                                            \
            ft_call_fail_errno(&call, FT_VERBS_ERROR(result));                    \
            ft_verbs_note_pinned(&call);                                          \
        } else {                                                                  \
            after;                                                                \
        }                                                                         \
        ft_call_leave(&call);                                                     \
        return result;                                                            \
    }

/* Stands in for the exported function `symbol`, at one version, and records it as `name`. */
#define FT_CONTROL_AS(library, layer, role, name, type, symbol, version, parameters, arguments, before, after) \
    static type traced_##symbol parameters;                                                                    \
    FT_INTERPOSE_VERSION(library, traced_##symbol, #symbol, version);                                          \
    static type traced_##symbol parameters FT_CONTROL_BODY(layer, role, name, type, FT_NEXT(traced_##symbol),  \
                                                           arguments, before, after)

#endif

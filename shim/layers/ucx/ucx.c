#include "layers/ucx/ucx.h"

#include "core/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const struct ft_library ft_ucp = {FT_LAYER_UCX, {"libucp.so.0"}};
const struct ft_library ft_uct = {FT_LAYER_UCX, {"libuct.so.0"}};
const struct ft_library ft_ucs = {FT_LAYER_UCX, {"libucs.so.0"}};

FT_THREAD_LOCAL bool ft_ucx_delegating;

unsigned ft_ucx_minor_version(void)
{
    __typeof__(ucp_get_version) *get_version = FT_UCP_FUNCTION(ucp_get_version);
    unsigned major = 0, minor = 0, release = 0;
    if (get_version)
        get_version(&major, &minor, &release);
    return major == 1 ? minor : 0;
}

/* clang-format off */
#define ERRORS(X) \
    X(NO_MESSAGE) X(NO_RESOURCE) X(IO_ERROR) X(NO_MEMORY) X(INVALID_PARAM) X(UNREACHABLE) X(INVALID_ADDR) \
    X(NOT_IMPLEMENTED) X(MESSAGE_TRUNCATED) X(NO_PROGRESS) X(BUFFER_TOO_SMALL) X(NO_ELEM) X(SOME_CONNECTS_FAILED) \
    X(NO_DEVICE) X(BUSY) X(CANCELED) X(SHMEM_SEGMENT) X(ALREADY_EXISTS) X(OUT_OF_RANGE) X(TIMED_OUT) \
    X(EXCEEDS_LIMIT) X(UNSUPPORTED) X(REJECTED) X(NOT_CONNECTED) X(CONNECTION_RESET) X(ENDPOINT_TIMEOUT)
/* clang-format on */

static const char *status_name(ucs_status_t status)
{
#define NAME(error)       \
    case UCS_ERR_##error: \
        return "UCS_ERR_" #error;
    switch (status) {
        ERRORS(NAME)
    default:
        return UCS_IS_LINK_ERROR(status) ? "UCS_ERR_LINK_FAILURE" : "UCS_ERR_UNKNOWN";
    }
#undef NAME
}

static const char *status_text(ucs_status_t status)
{
    __typeof__(ucs_status_string) *text = ft_lookup(&ft_ucs, "ucs_status_string", NULL);
    return text ? text(status) : NULL;
}

void ft_ucx_report(struct ft_op *op, uintptr_t site, ucs_status_t status, const struct ft_details *details)
{
    ft_report_failure(op, site, status, status_name(status), status_text(status), details);
}

ucs_status_t ft_ucx_leave(struct ft_call *call, ucs_status_t status)
{
    if (status < UCS_OK)
        ft_call_fail(call, status, status_name(status), status_text(status));
    ft_call_leave(call);
    return status;
}

void ft_ucx_each_line(void (*print)(void *object, FILE *stream), void *object, void (*visit)(char *line, void *data),
                      void *data)
{
    FT_KEEP_ERRNO;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = print ? open_memstream(&text, &size) : NULL;
    if (!stream)
        return;
    ft_quiet_begin();
    print(object, stream);
    ft_quiet_end();
    if (fclose(stream) == 0)
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
            visit(line, data);
    free(text);
}

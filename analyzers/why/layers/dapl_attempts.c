#include "why/layers/dapl.h"

#include "why/layers/verbs.h"

#include <errno.h>
#include <string.h>

enum { HOST_NODE = 0, PROXY_NO_DEVICE = 5 };

const char *dapl_registry(const struct process *process)
{
    const char *path = process_detail(process, "dapl", "registry", "path");
    return path ? path : "dat.conf";
}

const struct load_failure *dapl_load_failure(const struct process *process, const struct dapl_attempt *attempt)
{
    FOR_EACH_FACT(fact, process, "load-failure")
        if (fact->call == attempt->call)
            return process_load_failure(process, fact->subject);
    /* An error is recorded once, so a later entry with the same library has to find it by name. */
    FOR_EACH_OF(load_failure, failure, process)
        if (attempt->library && strstr(failure->error, attempt->library))
            return failure;
    return NULL;
}

static const struct call *first_failure_inside(const struct process *process, const struct call *open)
{
    FOR_EACH_POINTER(const struct call, call, process->calls)
        if (call->failed && call != open && call->op->layer != FT_LAYER_SYSTEM && call_is_within(call, open))
            return call;
    return NULL;
}

static void conclude(struct dapl_attempt *attempt, enum dapl_outcome outcome, const char *reason)
{
    attempt->outcome = outcome;
    attempt->reason = reason;
}

static bool explain_registry(const struct process *process, struct dapl_attempt *attempt)
{
    const char *arguments = attempt->call->arguments;
    const char *error = process_detail(process, "dapl", "registry", "error");
    if (!same_text(attempt->call->message, "DAT_NAME_NOT_REGISTERED"))
        return false;
    if (error) {
        conclude(attempt, DAPL_NO_REGISTRY, intern_printf("%s cannot be read (%s)", dapl_registry(process), error));
    } else if (!attempt->library) {
        conclude(attempt, DAPL_NO_SUCH_PROVIDER, intern_printf("%s has no entry of that name", dapl_registry(process)));
    } else if (detail(arguments, "wanted") && detail(arguments, "offered")) {
        conclude(attempt, DAPL_WRONG_VARIANT,
                 intern_printf("its entry is for `%s`, but the program needs `%s`", detail(arguments, "offered"),
                               detail(arguments, "wanted")));
    } else {
        const struct load_failure *failure = dapl_load_failure(process, attempt);
        conclude(attempt, DAPL_LIBRARY_MISSING,
                 intern_printf("its library, %s, did not load%s%s", attempt->library, failure ? ": " : "",
                               failure ? failure->error : ""));
    }
    return true;
}

static bool explain_proxy(struct dapl_attempt *attempt)
{
    const struct call *inner = attempt->underneath;
    const int64_t status = detail_number(attempt->call->results, "proxy_status", 0);
    if (status == PROXY_NO_DEVICE) {
        conclude(attempt, DAPL_PROXY_REFUSED,
                 intern_printf("the mpxyd proxy is running, but cannot open the host's adapter %s (status 5, no "
                               "device, in its reply)",
                               attempt->device ? attempt->device : ""));
    } else if (status) {
        conclude(attempt, DAPL_PROXY_REFUSED,
                 intern_printf("the mpxyd proxy is running, but refused to open the host's adapter (status %d in its "
                               "reply)",
                               (int)status));
    } else if (!inner || inner->op->layer != FT_LAYER_SCIF) {
        return false;
    } else if (same_text(inner->op->name, "scif_connect") && inner->code == ECONNREFUSED &&
               detail_number(inner->arguments, "node", -1) == HOST_NODE) {
        conclude(attempt, DAPL_PROXY_NOT_RUNNING,
                 intern_printf("the mpxyd proxy is not running on the host (nothing listens on its SCIF port %d)",
                               (int)detail_number(inner->arguments, "port", 0)));
    } else {
        conclude(attempt, DAPL_SCIF_FAILED,
                 intern_printf("it cannot reach the host over SCIF: %s", call_failure(inner)));
    }
    return true;
}

/* The connection-manager provider is given an interface, an address or a host name, where the others take a device. */
static bool names_interface(const struct dapl_attempt *attempt)
{
    return strstr(attempt->library, "libdaplofa") || strstr(attempt->library, "cma.so");
}

static bool explain_interface(const struct process *process, struct dapl_attempt *attempt)
{
    const struct interface *interface = process_interface(process, attempt->device);
    if (!same_text(attempt->call->error, "DAT_INVALID_ADDRESS") || attempt->underneath)
        return false;
    if (!interface)
        conclude(attempt, DAPL_DEVICE_ABSENT, intern_printf("this host has no interface %s", attempt->device));
    else if (!strchr(interface->addresses, '.'))
        conclude(attempt, DAPL_NO_ADDRESS, intern_printf("its interface, %s, has no IP address", attempt->device));
    return attempt->reason;
}

static bool explain_device(const struct process *process, struct dapl_attempt *attempt)
{
    const int64_t number = detail_number(attempt->call->arguments, "port", 1);
    const struct rdma_port *port = numbered_port(process, attempt->device, number);
    if (!process_rdma_device(process, attempt->device))
        conclude(attempt, DAPL_DEVICE_ABSENT, intern_printf("this host has no RDMA device %s", attempt->device));
    else if (!port)
        conclude(attempt, DAPL_DEVICE_ABSENT, intern_printf("%s has no port %d", attempt->device, (int)number));
    else if (!port_is_active(port))
        conclude(attempt, DAPL_PORT_DOWN, intern_printf("port %s is %s", port->name, port->state));
    else if (same_text(attempt->call->error, "DAT_INVALID_ADDRESS") && !attempt->underneath)
        conclude(attempt, DAPL_NO_ADDRESS, "the provider connects over TCP, and found no interface with an IP address");
    return attempt->reason;
}

static void explain(const struct process *process, struct dapl_attempt *attempt)
{
    if (!attempt->call->failed) {
        conclude(attempt, DAPL_OPENED, "it opened");
        return;
    }
    attempt->underneath = first_failure_inside(process, attempt->call);
    if (explain_registry(process, attempt) || explain_proxy(attempt))
        return;
    if (attempt->library && attempt->device &&
        (names_interface(attempt) ? explain_interface(process, attempt) : explain_device(process, attempt)))
        return;
    const struct call *failed = attempt->underneath ? attempt->underneath : attempt->call;
    conclude(attempt, DAPL_DEVICE_FAILED, call_failure(failed));
}

GArray *dapl_attempts(const struct process *process)
{
    GArray *attempts = g_array_new(FALSE, FALSE, sizeof(struct dapl_attempt));
    FOR_EACH_CALL(call, process, "dat_ia_openv") {
        struct dapl_attempt attempt = {.call = call,
                                       .provider = detail(call->arguments, "provider"),
                                       .library = detail(call->arguments, "library"),
                                       .device = detail(call->arguments, "device")};
        if (!call->finished || !attempt.provider)
            continue;
        explain(process, &attempt);
        g_array_append_val(attempts, attempt);
    }
    return attempts;
}

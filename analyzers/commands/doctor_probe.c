/* Does what an MPI does when it starts, with this host's own libraries, and sends nothing. */
#include "commands/doctor.h"

#include "commands/command.h"

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/rdma_cma.h>
#include <ucp/api/ucp.h>

/* About what an MPI rank registers before its first message. */
enum { REGISTERED_BYTES = 16 << 20, QUEUE_DEPTH = 16 };

#define NOT_INSTALLED "not installed"

/* The libraries are opened, not linked, so that the command also runs where they are missing. */
#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void *open_library(const char *soname)
{
    void *library = dlopen(soname, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        (void)dlerror(); /* the shim records the reason */
    return library;
}

static bool can_make_queue_pair(void *verbs, struct ibv_pd *domain)
{
    struct ibv_cq *queue = FUNCTION(verbs, ibv_create_cq)(domain->context, QUEUE_DEPTH, NULL, NULL, 0);
    struct ibv_qp_init_attr wanted = {
        .send_cq = queue,
        .recv_cq = queue,
        .cap = {.max_send_wr = QUEUE_DEPTH, .max_recv_wr = QUEUE_DEPTH, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = domain->context->device->transport_type == IBV_TRANSPORT_IWARP ? IBV_QPT_RC : IBV_QPT_UD,
    };
    struct ibv_qp *pair = queue ? FUNCTION(verbs, ibv_create_qp)(domain, &wanted) : NULL;
    if (pair)
        FUNCTION(verbs, ibv_destroy_qp)(pair);
    if (queue)
        FUNCTION(verbs, ibv_destroy_cq)(queue);
    return pair;
}

static bool can_register(void *verbs, struct ibv_pd *domain)
{
    g_autofree void *buffer = g_malloc(REGISTERED_BYTES);
    struct ibv_mr *region = FUNCTION(verbs, ibv_reg_mr)(domain, buffer, REGISTERED_BYTES, IBV_ACCESS_LOCAL_WRITE);
    if (region)
        FUNCTION(verbs, ibv_dereg_mr)(region);
    return region;
}

static bool has_active_port(void *verbs, struct ibv_context *context)
{
    struct ibv_device_attr device = {0};
    FUNCTION(verbs, ibv_query_device)(context, &device);
    bool is_active = false;
    for (int number = 1; number <= device.phys_port_cnt; number++) {
        struct ibv_port_attr port = {0};
        FUNCTION(verbs, ibv_query_port)(context, number, (void *)&port);
        is_active |= port.state == IBV_PORT_ACTIVE;
    }
    return is_active;
}

static const char *try_device(void *verbs, struct ibv_device *device)
{
    struct ibv_context *context = FUNCTION(verbs, ibv_open_device)(device);
    if (!context)
        return "cannot be opened";
    const char *result = has_active_port(verbs, context) ? "works" : "has no active port";
    struct ibv_pd *domain = FUNCTION(verbs, ibv_alloc_pd)(context);
    if (!domain || !can_make_queue_pair(verbs, domain))
        result = "cannot make a queue pair";
    else if (!can_register(verbs, domain))
        result = intern_printf("cannot register %s", format_bytes(REGISTERED_BYTES));
    if (domain)
        FUNCTION(verbs, ibv_dealloc_pd)(domain);
    FUNCTION(verbs, ibv_close_device)(context);
    return result;
}

static void try_connection_manager(void)
{
    void *manager = open_library("librdmacm.so.1");
    struct rdma_event_channel *channel = manager ? FUNCTION(manager, rdma_create_event_channel)() : NULL;
    if (channel)
        FUNCTION(manager, rdma_destroy_event_channel)(channel);
}

static const char *probe_verbs(void)
{
    void *verbs = open_library("libibverbs.so.1");
    if (!verbs)
        return NOT_INSTALLED;
    int count = 0;
    struct ibv_device **devices = FUNCTION(verbs, ibv_get_device_list)(&count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; devices && i < count; i++)
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", devices[i]->name, try_device(verbs, devices[i]));
    if (devices)
        FUNCTION(verbs, ibv_free_device_list)(devices);
    if (text->len == 0)
        return "no device";
    try_connection_manager();
    return intern(text->str);
}

/* The objects last until the probe exits. */
static int open_endpoint(void *libfabric, struct fi_info *info)
{
    static struct fid_fabric *fabric;
    static struct fid_domain *domain;
    static struct fid_cq *queue;
    static struct fid_av *addresses;
    static struct fid_ep *endpoint;
    int code = FUNCTION(libfabric, fi_fabric)(info->fabric_attr, &fabric, NULL);
    code = code ? code : fi_domain(fabric, info, &domain, NULL);
    code = code ? code : fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED}, &queue, NULL);
    code = code ? code : fi_av_open(domain, &(struct fi_av_attr){.type = info->domain_attr->av_type}, &addresses, NULL);
    code = code ? code : fi_endpoint(domain, info, &endpoint, NULL);
    code = code ? code : fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV);
    code = code ? code : fi_ep_bind(endpoint, &addresses->fid, 0);
    code = code ? code : fi_enable(endpoint);
    if (endpoint)
        fi_close(&endpoint->fid); /* some providers keep a file in /dev/shm for it */
    return code;
}

static const char *probe_libfabric(void)
{
    void *libfabric = open_library("libfabric.so.1");
    if (!libfabric)
        return NOT_INSTALLED;
    struct fi_info *hints = FUNCTION(libfabric, fi_dupinfo)(NULL);
    if (!hints)
        return "out of memory";
    hints->caps = FI_MSG | FI_TAGGED;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    const uint32_t version = MIN(FUNCTION(libfabric, fi_version)(), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
    struct fi_info *offers = NULL;
    const char *result = "no provider";
    if (FUNCTION(libfabric, fi_getinfo)(version, NULL, NULL, 0, hints, &offers) == 0) {
        const int code = open_endpoint(libfabric, offers);
        result = intern_printf("%s on %s%s", offers->fabric_attr->prov_name, offers->domain_attr->name,
                               code ? ", which fails to open" : "");
        FUNCTION(libfabric, fi_freeinfo)(offers);
    }
    FUNCTION(libfabric, fi_freeinfo)(hints);
    return result;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* ucp_context_print_info() has a line "#  resource 0  :  md 0  dev 0  flags -- tcp/eth0" for each transport. */
static const char *transports_in(const char *description)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_auto(GStrv) lines = g_strsplit(description, "\n", -1);
    for (char **line = lines; *line; line++)
        if (strstr(*line, " resource "))
            g_ptr_array_add(names, strrchr(*line, ' ') + 1);
    g_ptr_array_sort(names, by_text); /* so that hosts agree */
    g_ptr_array_add(names, NULL);
    g_autofree char *text = g_strjoinv(", ", (char **)names->pdata);
    return intern(*text ? text : "starts");
}

static const char *probe_ucx(void)
{
    void *ucx = open_library("libucp.so.0");
    if (!ucx)
        return NOT_INSTALLED;
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    unsigned major, minor, release;
    FUNCTION(ucx, ucp_get_version)(&major, &minor, &release);
    if (FUNCTION(ucx, ucp_init_version)(major, minor, &wanted, NULL, &context) != UCS_OK)
        return "fails to start";
    g_autofree char *description = NULL;
    size_t size;
    FILE *stream = open_memstream(&description, &size);
    if (stream) {
        FUNCTION(ucx, ucp_context_print_info)(context, stream);
        fclose(stream);
    }
    FUNCTION(ucx, ucp_cleanup)(context);
    return transports_in(description ? description : "");
}

int doctor_probe(void)
{
    void (*note)(const char *subject, const char *text) = dlsym(RTLD_DEFAULT, "fabtrace_doctor_note");
    if (!note)
        return command_refuse("the probe runs only under the shim");
    note("probe", "started");
#define RUN_PROBE(name) note(#name, probe_##name());
    DOCTOR_PROBES(RUN_PROBE)
    return EXIT_DONE;
}

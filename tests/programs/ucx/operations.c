/* operations SCENARIO: runs each of the scenario's UCP calls ROUNDS times, and checks what they deliver. */
#include "pair.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 20,
    SMALL = 64,
    LARGE = 1 << 20,
    TAG = 7,
    AM_ID = 3,
    THREADS = 4,
    DELAY_US = 30000,
    STEP_US = 100,
    PORT = 7071
};

static const ucp_request_param_t plain = {0};
static const ucp_tag_t exact = UINT64_MAX;
static ucp_context_h context;
static struct pair pair;
static char out[LARGE], in[LARGE];
static atomic_int callbacks;

static void on_receive(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *user_data)
{
    (void)request;
    CHECK(status == UCS_OK && info->sender_tag == TAG && user_data == &callbacks);
    callbacks++;
}

static const ucp_request_param_t with_callback = {
    .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
    .cb.recv = on_receive,
    .user_data = &callbacks};

static void exchange(size_t size)
{
    memset(in, 0, size);
    void *receive = ucp_tag_recv_nbx(pair.receiver, in, sizeof in, TAG, exact, &with_callback);
    OK(finish(&pair, ucp_tag_send_nbx(pair.ep, out, size, TAG, &plain)));
    OK(finish(&pair, receive));
    CHECK(!memcmp(in, out, size));
}

static void tags(void)
{
    exchange(SMALL);
    exchange(LARGE);
}

/* The message is there first, so the receive's callback runs before the post returns. */
static void unexpected(void)
{
    ucp_tag_recv_info_t info;
    OK(finish(&pair, ucp_tag_send_nbx(pair.ep, out, SMALL, TAG, &plain)));
    while (!ucp_tag_probe_nb(pair.receiver, TAG, exact, 0, &info))
        progress(&pair);
    const int before = callbacks;
    void *receive = ucp_tag_recv_nbx(pair.receiver, in, sizeof in, TAG, exact, &with_callback);
    CHECK(callbacks == before + 1);
    OK(finish(&pair, receive));
}

static void late(void)
{
    void *receive = ucp_tag_recv_nbx(pair.receiver, in, SMALL, TAG, exact, &plain);
    usleep(DELAY_US);
    OK(finish(&pair, ucp_tag_send_nbx(pair.ep, out, SMALL, TAG, &plain)));
    OK(finish(&pair, receive));
}

static void on_old_send(void *request, ucs_status_t status)
{
    (void)request;
    OK(status);
}

static void on_old_receive(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    on_receive(request, status, info, &callbacks);
}

static void older_calls(void)
{
    void *receive = ucp_tag_recv_nb(pair.receiver, in, sizeof in, ucp_dt_make_contig(1), TAG, exact, on_old_receive);
    OK(finish(&pair, ucp_tag_send_sync_nb(pair.ep, out, SMALL / 4, ucp_dt_make_contig(4), TAG, on_old_send)));
    OK(finish(&pair, receive));
}

static void *start_packing(void *data, const void *buffer, size_t count)
{
    (void)data;
    (void)count;
    return (void *)buffer;
}

static size_t packed_size(void *state)
{
    (void)state;
    return SMALL;
}

static size_t pack(void *state, size_t offset, void *destination, size_t capacity)
{
    const size_t size = SMALL - offset < capacity ? SMALL - offset : capacity;
    memcpy(destination, (char *)state + offset, size);
    return size;
}

static void stop_packing(void *state)
{
    (void)state;
}

static void datatypes(void)
{
    const ucp_generic_dt_ops_t packing = {
        .start_pack = start_packing, .packed_size = packed_size, .pack = pack, .finish = stop_packing};
    ucp_dt_iov_t halves[] = {{out, SMALL / 2}, {out + SMALL / 2, SMALL / 2}};
    ucp_request_param_t typed = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE, .datatype = ucp_dt_make_iov()};
    OK(finish(&pair, ucp_tag_send_nbx(pair.ep, halves, 2, TAG, &typed)));
    OK(ucp_dt_create_generic(&packing, NULL, &typed.datatype));
    OK(finish(&pair, ucp_tag_send_nbx(pair.ep, out, 1, TAG, &typed)));
    ucp_dt_destroy(typed.datatype);
    for (int i = 0; i < 2; i++)
        OK(finish(&pair, ucp_tag_recv_nbx(pair.receiver, in, sizeof in, TAG, exact, &with_callback)));
}

static ucs_status_t on_active_message(void *data, const void *header, size_t header_length, void *payload,
                                      size_t length, const ucp_am_recv_param_t *param)
{
    (void)data;
    (void)param;
    CHECK(header_length == sizeof(uint64_t) && !memcmp(header, out, header_length) && !memcmp(payload, out, length));
    callbacks++;
    return UCS_OK;
}

static void active_messages(void)
{
    const ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
                                            .id = AM_ID,
                                            .cb = on_active_message};
    const int before = callbacks;
    OK(ucp_worker_set_am_recv_handler(pair.receiver, &handler));
    OK(finish(&pair, ucp_am_send_nbx(pair.ep, AM_ID, out, sizeof(uint64_t), out, SMALL - sizeof(uint64_t), &plain)));
    while (callbacks == before)
        progress(&pair);
}

static void streams(void)
{
    static ucp_ep_h back;
    size_t length;
    if (!back)
        back = connect_workers(pair.receiver, pair.sender, (ucp_ep_params_t){0});
    void *receive = ucp_stream_recv_nbx(back, in, sizeof in, &length, &plain);
    OK(finish(&pair, ucp_stream_send_nbx(pair.ep, out, SMALL, &plain)));
    OK(finish(&pair, receive));
}

static void remote_memory(void)
{
    static _Alignas(uint64_t) char window[SMALL];
    const ucp_mem_map_params_t region = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                         .address = window,
                                         .length = sizeof window};
    const ucp_request_param_t word = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                      .datatype = ucp_dt_make_contig(sizeof(uint64_t))};
    const uint64_t zero = 0;
    ucp_mem_h memory;
    ucp_rkey_h key;
    void *packed;
    size_t size;
    OK(ucp_mem_map(context, &region, &memory));
    OK(ucp_rkey_pack(context, memory, &packed, &size));
    OK(ucp_ep_rkey_unpack(pair.ep, packed, &key));
    OK(finish(&pair, ucp_put_nbx(pair.ep, out, SMALL, (uintptr_t)window, key, &plain)));
    OK(finish(&pair, ucp_atomic_op_nbx(pair.ep, UCP_ATOMIC_OP_ADD, &zero, 1, (uintptr_t)window, key, &word)));
    OK(finish(&pair, ucp_ep_flush_nbx(pair.ep, &plain)));
    OK(finish(&pair, ucp_get_nbx(pair.ep, in, SMALL, (uintptr_t)window, key, &plain)));
    CHECK(!memcmp(in, out, SMALL));
    ucp_rkey_destroy(key);
    ucp_rkey_buffer_release(packed);
    OK(ucp_mem_unmap(context, memory));
}

static void truncated(void)
{
    void *receive = ucp_tag_recv_nbx(pair.receiver, in, SMALL / 2, TAG, exact, &plain);
    OK(finish(&pair, ucp_tag_send_nbx(pair.ep, out, SMALL, TAG, &plain)));
    CHECK(finish(&pair, receive) == UCS_ERR_MESSAGE_TRUNCATED);
}

/* One receive is cancelled, and one freed before its message comes. */
static void abandoned(void)
{
    void *receive = ucp_tag_recv_nbx(pair.receiver, in, SMALL, TAG, exact, &plain);
    ucp_request_cancel(pair.receiver, receive);
    CHECK(finish(&pair, receive) == UCS_ERR_CANCELED);
    ucp_request_free(ucp_tag_recv_nbx(pair.receiver, in, SMALL, TAG, exact, &with_callback));
    OK(finish(&pair, ucp_tag_send_sync_nbx(pair.ep, out, SMALL, TAG, &plain)));
    unexpected();
}

/* Threads share the workers, so any of them may run the callback of another's request. */
static void *share_workers(void *unused)
{
    char buffer[SMALL];
    for (int i = 0; i < ROUNDS * ROUNDS; i++) {
        void *receive = ucp_tag_recv_nbx(pair.receiver, buffer, sizeof buffer, TAG, exact, &with_callback);
        OK(finish(&pair, ucp_tag_send_nbx(pair.ep, out, SMALL, TAG, &plain)));
        sched_yield();
        OK(finish(&pair, receive));
    }
    return unused;
}

static void threads(void)
{
    pthread_t started[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&started[i], NULL, share_workers, NULL));
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void on_error(void *data, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    CHECK(data == &callbacks && status != UCS_OK);
    callbacks++;
}

static void lost_peer(void)
{
    const int before = callbacks;
    struct pair doomed = {pair.sender, open_worker(context, UCS_THREAD_MODE_SINGLE), NULL};
    doomed.ep = connect_workers(
        doomed.sender, doomed.receiver,
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
                          .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                          .err_handler = {on_error, &callbacks}});
    OK(finish(&doomed, ucp_ep_flush_nbx(doomed.ep, &plain)));
    ucp_worker_destroy(doomed.receiver);
    doomed.receiver = NULL;
    while (callbacks == before) {
        finish(&doomed, ucp_tag_send_nbx(doomed.ep, out, SMALL, TAG, &plain));
        progress(&doomed);
    }
    finish(&doomed, ucp_ep_close_nb(doomed.ep, UCP_EP_CLOSE_MODE_FORCE));
}

static struct sockaddr_in own_address(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static ucp_ep_h connect_to_port(ucp_err_handling_mode_t mode)
{
    const struct sockaddr_in address = own_address(PORT);
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS |
                                                  UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
                                    .err_mode = mode,
                                    .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                                    .sockaddr = {(const struct sockaddr *)&address, sizeof address},
                                    .err_handler = {on_error, &callbacks}};
    ucp_ep_h ep;
    OK(ucp_ep_create(pair.sender, &params, &ep));
    return ep;
}

static void on_connection(ucp_conn_request_h request, void *data)
{
    (void)data;
    ucp_ep_h ep;
    OK(ucp_ep_create(pair.receiver,
                     &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = request}, &ep));
}

/* Sends are posted at every step of connecting, when asking UCX about the endpoint would crash it. */
static void client(void)
{
    static ucp_listener_h listener;
    const struct sockaddr_in address = own_address(PORT);
    const ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                        UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                          .sockaddr = {(const struct sockaddr *)&address, sizeof address},
                                          .conn_handler = {on_connection, NULL}};
    if (!listener) {
        OK(ucp_listener_create(pair.receiver, &params, &listener));
        pair.ep = connect_to_port(UCP_ERR_HANDLING_MODE_NONE);
    }
    void *sends[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        sends[i] = ucp_tag_send_nbx(pair.ep, out, SMALL, TAG, &plain);
        progress(&pair);
        usleep(STEP_US);
    }
    for (int i = 0; i < ROUNDS; i++) {
        OK(finish(&pair, sends[i]));
        OK(finish(&pair, ucp_tag_recv_nbx(pair.receiver, in, SMALL, TAG, exact, &plain)));
    }
}

/* The first send is on an endpoint that has already failed. Once only: newer releases hang on a second try. */
static void refused(void)
{
    if (callbacks)
        return;
    ucp_ep_h ep = connect_to_port(UCP_ERR_HANDLING_MODE_PEER);
    while (!callbacks)
        progress(&pair);
    CHECK(finish(&pair, ucp_tag_send_nbx(ep, out, SMALL, TAG, &plain)) != UCS_OK);
    finish(&pair, ucp_ep_close_nb(ep, UCP_EP_CLOSE_MODE_FORCE));
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }
static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {SCENARIO(tags),          SCENARIO(unexpected), SCENARIO(late),      SCENARIO(older_calls),
                 SCENARIO(datatypes),     SCENARIO(streams),    SCENARIO(truncated), SCENARIO(active_messages),
                 SCENARIO(remote_memory), SCENARIO(abandoned),  SCENARIO(threads),   SCENARIO(lost_peer),
                 SCENARIO(client),        SCENARIO(refused)};

int main(int count, char **arguments)
{
    CHECK(count == 2);
    for (size_t i = 0; i < sizeof out; i++)
        out[i] = (char)(i * TAG);
    context = open_context(UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM | UCP_FEATURE_RMA | UCP_FEATURE_AMO64);
    pair = open_pair(context, strcmp(arguments[1], "threads") ? UCS_THREAD_MODE_SINGLE : UCS_THREAD_MODE_MULTI);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        for (int round = 0; round < ROUNDS && !strcmp(arguments[1], scenarios[i].name); round++)
            scenarios[i].run();
    printf("%d callbacks\n", callbacks);
    ucp_worker_destroy(pair.sender);
    ucp_worker_destroy(pair.receiver);
    ucp_cleanup(context);
    return 0;
}

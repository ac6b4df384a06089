/* connect HOST PORT: connects a libfabric endpoint, and exits with 1 if that fails. */
#include "pair.h"

int main(int argc, char **argv)
{
    enum { TIMEOUT_MS = 20000 };
    if (argc != 3)
        return 2;
    struct fi_info *hints = fi_allocinfo(), *info;
    hints->caps = FI_MSG;
    hints->ep_attr->type = FI_EP_MSG;
    CHECK(fi_getinfo(FI_VERSION(1, 9), argv[1], argv[2], 0, hints, &info));

    struct pair pair = {0};
    struct fid_eq *events;
    open_domain(&pair, info);
    CHECK(fi_eq_open(pair.fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_UNSPEC}, &events, NULL));
    CHECK(fi_cq_open(pair.domain, &(struct fi_cq_attr){0}, &pair.a.queue, NULL));
    CHECK(fi_endpoint(pair.domain, info, &pair.a.endpoint, NULL));
    CHECK(fi_ep_bind(pair.a.endpoint, &events->fid, 0));
    CHECK(fi_ep_bind(pair.a.endpoint, &pair.a.queue->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_connect(pair.a.endpoint, info->dest_addr, NULL, 0));

    uint32_t event;
    struct fi_eq_cm_entry entry;
    struct fi_eq_err_entry error = {0};
    if (fi_eq_sread(events, &event, &entry, sizeof entry, TIMEOUT_MS, 0) == -FI_EAVAIL)
        CHECK(fi_eq_readerr(events, &error, 0));
    printf("error %d\n", error.err);
    return error.err != 0;
}

/* refused PROVIDER: connects to a qualifier of this host's on which nothing listens, and prints the event's number. */
#include <dat2/udat.h>
#include <stdio.h>

enum { QUEUE_LENGTH = 8, UNUSED_QUALIFIER = 7070 };

int main(int count, char **arguments)
{
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL, completions, connections;
    DAT_IA_HANDLE adapter;
    DAT_IA_ATTR attributes;
    DAT_PZ_HANDLE zone;
    DAT_EP_HANDLE endpoint;
    DAT_EVENT event;
    DAT_COUNT remaining;
    if (count != 2 || dat_ia_open(arguments[1], QUEUE_LENGTH, &async, &adapter) ||
        dat_ia_query(adapter, NULL, DAT_IA_FIELD_ALL, &attributes, 0, NULL) || dat_pz_create(adapter, &zone) ||
        dat_evd_create(adapter, QUEUE_LENGTH, NULL, DAT_EVD_DTO_FLAG, &completions) ||
        dat_evd_create(adapter, QUEUE_LENGTH, NULL, DAT_EVD_CONNECTION_FLAG, &connections) ||
        dat_ep_create(adapter, zone, completions, completions, connections, NULL, &endpoint) ||
        dat_ep_connect(endpoint, attributes.ia_address_ptr, UNUSED_QUALIFIER, DAT_TIMEOUT_INFINITE, 0, NULL,
                       DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG) ||
        dat_evd_wait(connections, DAT_TIMEOUT_INFINITE, 1, &event, &remaining))
        return 1;
    printf("%#x\n", event.event_number);
    return 0;
}

#include "layers/libfabric/requests.h"

static void file(struct ofi_requests *requests, struct ft_request *place)
{
    if (!place->op)
        return;
    const struct ft_span span = {
        .start_ns = place->start_ns, .site = place->site, .outer = place->inside, .op = place->op};
    const struct ft_transfer transfer = {.bytes = place->bytes, .peer = place->peer, .channel = place->channel};
    struct ft_request *filed = ft_pending_add(&requests->pending, place->key, &span, &transfer);
    if (filed) {
        filed->user = place->user;
        filed->flags = place->flags;
    }
    place->op = 0;
}

void ofi_file_newest(struct ofi_requests *requests)
{
    for (size_t i = 0; i < FT_COUNT(requests->newest); i++)
        file(requests, &requests->newest[i]);
}

unsigned ofi_make_way(struct ofi_requests *requests, struct ft_request *place, uint64_t key, const void *endpoint,
                      unsigned flags)
{
    file(requests, place);
    struct ft_request *oldest = ft_pending_find(&requests->pending, key);
    if (!oldest)
        return flags;
    const bool in_order = (flags & oldest->flags & OFI_IN_ORDER) && oldest->user == (uintptr_t)endpoint;
    if (in_order && !(oldest->flags & OFI_AMBIGUOUS))
        return flags | OFI_BEHIND;
    oldest->flags |= OFI_AMBIGUOUS;
    return flags | OFI_BEHIND | OFI_AMBIGUOUS;
}

void ofi_withdraw(struct ofi_requests *requests, uint64_t key)
{
    ofi_lock(requests);
    struct ft_request *place = &requests->newest[requests->newest[1].op && requests->newest[1].key == key];
    if (place->op && place->key == key)
        place->op = 0;
    else
        ft_pending_undo(&requests->pending, key);
    ofi_unlock(requests);
}

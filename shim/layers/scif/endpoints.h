/* Whom each SCIF endpoint is connected to. */
#ifndef FT_SCIF_ENDPOINTS_H
#define FT_SCIF_ENDPOINTS_H

#include "core/symbols.h"
#include "layers/scif/api.h"
#include "record/details.h"

FT_SHARED const struct ft_library ft_scif;

/* One word, so that the map holds it by value and nothing has to be freed. */
struct ft_scif_connection {
    struct scif_address address;
    int16_t peer;
    uint8_t channel;
    bool connected : 1;
    bool awaits_proxy : 1; /* a DAPL provider made it while opening, and has had no reply yet */
};

/* Its peer is FT_PEER_NONE if the endpoint is not known to be connected. */
struct ft_scif_connection ft_scif_connection(int endpoint);

void ft_scif_connected(int endpoint, struct scif_address address);
void ft_scif_update(int endpoint, struct ft_scif_connection connection);
void ft_scif_closed(int endpoint);

/* Adds `node` and `port`. */
void ft_scif_describe(struct ft_details *details, struct scif_address address);

#endif

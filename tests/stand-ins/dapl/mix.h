/* The opening of the exchange between DAPL's MCM provider on a card and its proxy, mpxyd, on the host. */
#ifndef MIX_H
#define MIX_H

#include "../scif/scif.h"

enum { MIX_PORT = 68, MIX_VERSION = 5, MIX_DEVICE_OPEN = 2, MIX_REQUEST = 1, MIX_REPLY = 2 };
enum { MIX_SUCCESS = 0, MIX_NO_DEVICE = 5, MIX_NAME_SIZE = 64 };

struct mix_open {
    uint8_t version, operation, flags, status;
    uint32_t id;
    char device[MIX_NAME_SIZE];
};

#endif

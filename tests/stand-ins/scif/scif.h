/*
 * A working libscif.so.0 with no Xeon Phi behind it. Endpoints are Unix sockets in the folder SCIF_FOLDER (default:
 * the working folder). A process is on node SCIF_NODE (default 0, the host) of SCIF_NODES (default 3).
 */
#ifndef SCIF_STAND_IN_H
#define SCIF_STAND_IN_H

#include "../../../shim/layers/scif/api.h"

enum { SCIF_HOST = 0, SCIF_READ_WRITE = 3, SCIF_MAP_FIXED = 0x10, SCIF_SIGNAL_LOCAL = 0x10, SCIF_SIGNAL_REMOTE = 0x20 };

#endif

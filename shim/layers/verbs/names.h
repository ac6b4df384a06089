/* The names of libibverbs' constants. Each gives "unknown" for a value that it does not know. */
#ifndef FT_VERBS_NAMES_H
#define FT_VERBS_NAMES_H

#include "core/compiler.h"

#include <stddef.h>

#define FT_NAME_IN(names, value) ((value) < FT_COUNT(names) && (names)[value] ? (names)[value] : "unknown")

const char *ft_verbs_opcode_name(unsigned opcode);         /* "RDMA_READ"; see FT_OPCODES */
const char *ft_verbs_status_name(unsigned status);         /* "IBV_WC_RETRY_EXC_ERR" */
const char *ft_verbs_status_meaning(unsigned status);      /* "the peer did not answer" */
const char *ft_verbs_event_name(unsigned event);           /* "IBV_EVENT_PORT_ERR" */
const char *ft_verbs_qp_type_name(unsigned type);          /* "RC" */
const char *ft_verbs_qp_state_name(unsigned state);        /* "RTR" */
const char *ft_verbs_port_state_name(unsigned state);      /* "ACTIVE" */
const char *ft_verbs_link_layer_name(unsigned link_layer); /* "Ethernet" */

/* The bytes of an enum ibv_mtu; 0 if it is none. */
int ft_verbs_mtu_bytes(unsigned mtu);

#endif

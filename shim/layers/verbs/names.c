#include "layers/verbs/names.h"

#include "layers/verbs/objects.h"

#define SHORT(prefix, name) [prefix##name] = #name
#define FULL(name) [name] = #name

const char *ft_verbs_opcode_name(unsigned opcode)
{
    static const char *const names[] = {
        SHORT(IBV_WR_, RDMA_WRITE),
        SHORT(IBV_WR_, RDMA_WRITE_WITH_IMM),
        SHORT(IBV_WR_, SEND),
        SHORT(IBV_WR_, SEND_WITH_IMM),
        SHORT(IBV_WR_, RDMA_READ),
        SHORT(IBV_WR_, ATOMIC_CMP_AND_SWP),
        SHORT(IBV_WR_, ATOMIC_FETCH_AND_ADD),
        SHORT(IBV_WR_, LOCAL_INV),
        SHORT(IBV_WR_, BIND_MW),
        SHORT(IBV_WR_, SEND_WITH_INV),
        SHORT(IBV_WR_, TSO),
        SHORT(FT_OPCODE_, FLUSH),
        SHORT(FT_OPCODE_, ATOMIC_WRITE),
        SHORT(FT_OPCODE_, RECEIVE),
    };
    return FT_NAME_IN(names, opcode);
}

#define STATUSES(X)                                                                                            \
    X(IBV_WC_LOC_LEN_ERR, "the message does not fit the local buffer")                                         \
    X(IBV_WC_LOC_QP_OP_ERR, "the local queue pair could not carry out the request")                            \
    X(IBV_WC_LOC_EEC_OP_ERR, "local end-to-end context error")                                                 \
    X(IBV_WC_LOC_PROT_ERR, "the local buffer is outside its memory region, or the adapter could not reach it") \
    X(IBV_WC_WR_FLUSH_ERR, "flushed from a queue pair that was shut down")                                     \
    X(IBV_WC_MW_BIND_ERR, "the memory window could not be bound")                                              \
    X(IBV_WC_BAD_RESP_ERR, "the peer sent an unexpected response")                                             \
    X(IBV_WC_LOC_ACCESS_ERR, "the peer wrote to local memory that is not open to it")                          \
    X(IBV_WC_REM_INV_REQ_ERR, "the peer found the request invalid")                                            \
    X(IBV_WC_REM_ACCESS_ERR, "the peer refused the remote key, or the range is outside its region")            \
    X(IBV_WC_REM_OP_ERR, "the peer could not carry out the request")                                           \
    X(IBV_WC_RETRY_EXC_ERR, "the peer did not answer")                                                         \
    X(IBV_WC_RNR_RETRY_EXC_ERR, "the peer had no receive posted")                                              \
    X(IBV_WC_LOC_RDD_VIOL_ERR, "local reliable datagram domain violation")                                     \
    X(IBV_WC_REM_INV_RD_REQ_ERR, "the peer has no such queue pair or key")                                     \
    X(IBV_WC_REM_ABORT_ERR, "the peer aborted the operation")                                                  \
    X(IBV_WC_INV_EECN_ERR, "invalid end-to-end context number")                                                \
    X(IBV_WC_INV_EEC_STATE_ERR, "invalid end-to-end context state")                                            \
    X(IBV_WC_FATAL_ERR, "the adapter failed")                                                                  \
    X(IBV_WC_RESP_TIMEOUT_ERR, "the response timed out")                                                       \
    X(IBV_WC_GENERAL_ERR, "an error that only the vendor code explains")                                       \
    X(IBV_WC_TM_ERR, "tag matching failed")                                                                    \
    X(IBV_WC_TM_RNDV_INCOMPLETE, "software must complete the rendezvous")

const char *ft_verbs_status_name(unsigned status)
{
#define STATUS_NAME(name, meaning) [name] = #name,
    static const char *const names[] = {STATUSES(STATUS_NAME)};
    return FT_NAME_IN(names, status);
}

const char *ft_verbs_status_meaning(unsigned status)
{
#define STATUS_MEANING(name, meaning) [name] = (meaning),
    static const char *const meanings[] = {STATUSES(STATUS_MEANING)};
    return FT_NAME_IN(meanings, status);
}

const char *ft_verbs_event_name(unsigned event)
{
    static const char *const names[] = {
        FULL(IBV_EVENT_CQ_ERR),
        FULL(IBV_EVENT_QP_FATAL),
        FULL(IBV_EVENT_QP_REQ_ERR),
        FULL(IBV_EVENT_QP_ACCESS_ERR),
        FULL(IBV_EVENT_COMM_EST),
        FULL(IBV_EVENT_SQ_DRAINED),
        FULL(IBV_EVENT_PATH_MIG),
        FULL(IBV_EVENT_PATH_MIG_ERR),
        FULL(IBV_EVENT_DEVICE_FATAL),
        FULL(IBV_EVENT_PORT_ACTIVE),
        FULL(IBV_EVENT_PORT_ERR),
        FULL(IBV_EVENT_LID_CHANGE),
        FULL(IBV_EVENT_PKEY_CHANGE),
        FULL(IBV_EVENT_SM_CHANGE),
        FULL(IBV_EVENT_SRQ_ERR),
        FULL(IBV_EVENT_SRQ_LIMIT_REACHED),
        FULL(IBV_EVENT_QP_LAST_WQE_REACHED),
        FULL(IBV_EVENT_CLIENT_REREGISTER),
        FULL(IBV_EVENT_GID_CHANGE),
        FULL(IBV_EVENT_WQ_FATAL),
    };
    return FT_NAME_IN(names, event);
}

const char *ft_verbs_qp_type_name(unsigned type)
{
    static const char *const names[] = {
        SHORT(IBV_QPT_, RC),         SHORT(IBV_QPT_, UC),       SHORT(IBV_QPT_, UD),
        SHORT(IBV_QPT_, RAW_PACKET), SHORT(IBV_QPT_, XRC_SEND), SHORT(IBV_QPT_, XRC_RECV),
    };
    return type == IBV_QPT_DRIVER ? "DRIVER" : FT_NAME_IN(names, type);
}

const char *ft_verbs_qp_state_name(unsigned state)
{
    static const char *const names[] = {
        SHORT(IBV_QPS_, RESET), SHORT(IBV_QPS_, INIT), SHORT(IBV_QPS_, RTR), SHORT(IBV_QPS_, RTS),
        SHORT(IBV_QPS_, SQD),   SHORT(IBV_QPS_, SQE),  SHORT(IBV_QPS_, ERR),
    };
    return FT_NAME_IN(names, state);
}

const char *ft_verbs_port_state_name(unsigned state)
{
    static const char *const names[] = {
        SHORT(IBV_PORT_, DOWN),   SHORT(IBV_PORT_, INIT),         SHORT(IBV_PORT_, ARMED),
        SHORT(IBV_PORT_, ACTIVE), SHORT(IBV_PORT_, ACTIVE_DEFER),
    };
    return FT_NAME_IN(names, state);
}

const char *ft_verbs_link_layer_name(unsigned link_layer)
{
    static const char *const names[] = {
        [IBV_LINK_LAYER_INFINIBAND] = "InfiniBand", [IBV_LINK_LAYER_ETHERNET] = "Ethernet"};
    return FT_NAME_IN(names, link_layer);
}

int ft_verbs_mtu_bytes(unsigned mtu)
{
    return mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 256 << (mtu - IBV_MTU_256) : 0;
}

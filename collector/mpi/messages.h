/* The hooks of point-to-point calls. They are inline because they lie on the path of every message. */
#ifndef SW_MPI_MESSAGES_H
#define SW_MPI_MESSAGES_H

#include "mpi/adapter.h"

/* False for MPI_PROC_NULL and for what MPI will refuse. */
SWC_INLINE bool swm_is_envelope(const struct swm_comm *comm, int peer, int tag, bool wildcards)
{
    return comm && ((peer >= 0 && peer < comm->peers) || (wildcards && peer == MPI_ANY_SOURCE)) &&
           (tag >= 0 || (wildcards && tag == MPI_ANY_TAG));
}

SWC_INLINE struct sw_shape swm_envelope(enum sw_kind kind, uint32_t scope, int peer, int tag, uint64_t bytes)
{
    return (struct sw_shape){.kind = (uint16_t)kind,
                             .scope = scope,
                             .peer = peer < 0 ? SW_ANY : peer,
                             .tag = tag < 0 ? SW_ANY : tag,
                             .size = bytes};
}

SWC_INLINE struct sw_shape swm_arrival(enum sw_kind kind, uint32_t scope, const MPI_Status *status)
{
    return swm_envelope(kind, scope, status->MPI_SOURCE, status->MPI_TAG, swm_status_bytes(status));
}

SWC_INLINE void swm_also_send(const struct swm_call *call, int peer, int tag, uint64_t bytes)
{
    if (swm_is_envelope(call->comm, peer, tag, false))
        swm_at_entry(call, swm_envelope(SW_SEND, call->comm->id, peer, tag, bytes));
}

SWC_INLINE void swm_send(struct swm_call *call, MPI_Comm comm, int peer, int tag, uint64_t bytes)
{
    swm_enter(call);
    call->comm = swm_comm_of(comm);
    swm_also_send(call, peer, tag, bytes);
}

/* Enters a blocking receive or probe. Leaves the communicator's id in `call->number`, or 0 if nothing can arrive:
 * another thread may free the communicator while the call blocks. */
SWC_INLINE void swm_expect(struct swm_call *call, MPI_Comm comm, int source, int tag, MPI_Status **status)
{
    struct sw_shape wanted = {0};
    swm_keep_status(call, status);
    call->comm = swm_comm_of(comm);
    if (swm_is_envelope(call->comm, source, tag, true)) {
        wanted = swm_envelope(SW_ENTER, call->comm->id, source, tag, 0);
        wanted.flags = SW_FLAG_ENVELOPE;
    }
    call->number = wanted.scope;
    swc_call_enter_as(&call->base, wanted);
}

SWC_INLINE void swm_received(const struct swm_call *call, const MPI_Status *status)
{
    if (call->number)
        swm_at_exit(call, swm_arrival(SW_RECV, (uint32_t)call->number, status));
}

/* `message` is NULL unless the probe also takes the message out of matching. */
static inline void swm_probed(const struct swm_call *call, const MPI_Status *status, const MPI_Message *message)
{
    if (!call->number)
        return;
    struct sw_shape found = swm_arrival(SW_PROBE, (uint32_t)call->number, status);
    swm_at_exit(call, found);
    if (message)
        swm_message_matched(call, swm_envelope(SW_RECV_POST, found.scope, found.peer, found.tag, 0), *message);
}

static inline void swm_polled_probe(struct swm_call *call, MPI_Comm handle, const MPI_Status *status,
                                    const MPI_Message *message)
{
    const struct swm_comm *comm = swm_comm_of(handle);
    swm_enter(call);
    call->number = swm_is_envelope(comm, status->MPI_SOURCE, status->MPI_TAG, false) ? comm->id : 0;
    swm_probed(call, status, message);
}

SWC_INLINE void swm_message_started(const struct swm_call *call, enum sw_kind kind, MPI_Comm handle, int peer, int tag,
                                    uint64_t bytes, MPI_Request request)
{
    const struct swm_comm *comm = swm_comm_of(handle);
    if (swm_is_envelope(comm, peer, tag, kind == SW_RECV_POST))
        swm_request_started(call, swm_envelope(kind, comm->id, peer, tag, bytes), request);
}

static inline void swm_message_prepared(enum sw_kind kind, MPI_Comm handle, int peer, int tag, uint64_t bytes,
                                        MPI_Request request)
{
    const struct swm_comm *comm = swm_comm_of(handle);
    if (swm_is_envelope(comm, peer, tag, kind == SW_RECV_POST))
        swm_request_prepared(swm_envelope(kind, comm->id, peer, tag, bytes), request);
}

#endif

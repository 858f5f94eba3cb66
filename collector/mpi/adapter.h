/* What the files of the MPI adapter share. It is compiled once for each MPI family, sends no messages, and reaches
 * MPI only through REAL(). Its hooks run with the program's arguments, which may be wrong: they must leave it to
 * the program's own call to raise the error. */
#ifndef SW_MPI_ADAPTER_H
#define SW_MPI_ADAPTER_H

#include <mpi.h>
#include <pthread.h>

#include "core/collector.h"
#include "core/map.h"
#include "launch/launch.h"
#include "shim/shim.h"

#pragma GCC visibility push(hidden)

extern swm_function swm_real[SWM_CALL_COUNT];
extern struct swc_region swm_regions[SWM_CALL_COUNT];
#define REAL(name) ((__typeof__(&PMPI_##name))swm_real[SWM_##name])

/* Handles are integers in some libraries and pointers in others. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* A communicator, or the window or file that stands on one. */
struct swm_comm {
    uint32_t id;
    struct sw_comm_def def;
    int rank, size;
    int peers;         /* how many ranks a message can go to */
    uint64_t children; /* communicators, windows and files that all its members made from it */

    int indegree, outdegree;
    uint64_t absent; /* the neighbours that are MPI_PROC_NULL, at the edges of a grid */

    uint32_t post_group, start_group; /* of a window's open epochs */
    uint32_t file;
};

struct swm_call {
    struct swc_call base;
    bool collective; /* an SW_COLL_END is due */

    /* What a hook before the call leaves for the one after it. */
    struct swm_comm *comm;
    struct swm_request *request;
    uint64_t number;
    MPI_Status status;
    struct swm_comm child;
};

SWC_INLINE bool swm_begin(struct swm_call *call, enum swm_call_id id)
{
    call->collective = false;
    return swc_call_begin(&call->base, &swm_regions[id]);
}

SWC_INLINE void swm_enter(const struct swm_call *call) { swc_call_enter(&call->base); }

SWC_INLINE void swm_at_entry(const struct swm_call *call, struct sw_shape shape)
{
    swc_emit(call->base.thread, call->base.entry, shape);
}

SWC_INLINE void swm_at_exit(const struct swm_call *call, struct sw_shape shape)
{
    swc_emit(call->base.thread, call->base.exit, shape);
}

SWC_INLINE void swm_end(const struct swm_call *call)
{
    if (call->collective)
        swm_at_exit(call, (struct sw_shape){.kind = SW_COLL_END});
    swc_call_end(&call->base);
}

SWC_INLINE void swm_keep_status(struct swm_call *call, MPI_Status **status)
{
    if (*status == MPI_STATUS_IGNORE)
        *status = &call->status;
}

SWC_INLINE uint64_t swm_bytes(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count <= 0 || !type || type == MPI_DATATYPE_NULL || REAL(Type_size_x)(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    return (uint64_t)count * (uint64_t)size;
}

SWC_INLINE uint64_t swm_status_bytes(const MPI_Status *status)
{
    int small = 0;
    if (SW_LIKELY(REAL(Get_count)(status, MPI_BYTE, &small) == MPI_SUCCESS && small >= 0))
        return (uint64_t)small;
    MPI_Count large = 0;
    return REAL(Get_elements_x)(status, MPI_BYTE, &large) == MPI_SUCCESS && large > 0 ? (uint64_t)large : 0;
}

static inline uint64_t swm_hash_text(const char *text) { return sw_launch_hash(0, text, strlen(text)); }

/* lifecycle.c */
extern bool swm_threaded; /* several threads may be in MPI at once */
extern pthread_mutex_t swm_mutex;

static inline bool swm_lock(void) { return swm_threaded && pthread_mutex_lock(&swm_mutex) == 0; }
static inline void swm_unlock(const bool *locked)
{
    if (*locked)
        pthread_mutex_unlock(&swm_mutex);
}
/* Guards the adapter's tables until the end of the scope, in which MPI must not be called. */
#define SWM_LOCKED __attribute__((cleanup(swm_unlock), unused)) const bool locked_ = swm_lock()

void swm_initialized(struct swm_call *call);
/* If MPI has been started without a call that we saw, as by Open MPI's shmem_init. */
void swm_adopt_running(void);
void swm_abort(const struct swm_call *call);
/* Warns, once, that the call is timed but that what it does is missing from the trace. */
void swm_not_understood(enum swm_call_id id);
int swm_error_class(int error);
#if MPI_VERSION >= 4
void swm_session_started(MPI_Session session);
void swm_session_ending(const struct swm_call *call, const MPI_Session *session);
#endif

/* groups.c */
/* Ranks are translated into this group from now on; MPI_GROUP_NULL when MPI has ended. Frees the previous one. */
void swm_groups_set_world(MPI_Group world);
bool swm_groups_have_world(void);
/* The definition of the given ranks of a group, or (`ranks` NULL) of its first `count`. 0 without memory. */
uint32_t swm_group_of_ranks(MPI_Group group, const int *ranks, int count);
uint32_t swm_group_of(MPI_Group group);

/* topology.c. Fills in the neighbours. */
void swm_topology_describe(MPI_Comm handle, MPI_Group group, struct swm_comm *comm);

/* comms.c. A lookup gives NULL for a null handle or without memory, and all that take a record accept NULL. */
extern struct swm_comm *swm_world;
struct swm_comm *swm_comm_find(MPI_Comm handle);
SWC_INLINE struct swm_comm *swm_comm_of(MPI_Comm handle)
{
    return handle == MPI_COMM_WORLD ? swm_world : swm_comm_find(handle);
}
void swm_world_define(MPI_Group group);
/* A new record with the parent's members, which all of them make at this point. The caller owns it. */
struct swm_comm *swm_comm_child(struct swm_comm *parent, enum sw_comm_kind kind);
/* A table of records takes over `comm` and frees the one that it replaces. */
void swm_table_put(struct swc_map *table, uint64_t key, struct swm_comm *comm);
struct swm_comm *swm_table_get(const struct swc_map *table, uint64_t key);
/* For a window or file, which must be defined before the call that makes its handle. */
void swm_child_creating(struct swm_call *call, MPI_Comm parent, enum sw_comm_kind kind, enum sw_collective op);
struct swm_comm *swm_child_created(const struct swm_call *call, struct swc_map *table, uint64_t key);
void swm_comm_creating(struct swm_call *call, MPI_Comm parent);
void swm_comm_copied(const struct swm_call *call, MPI_Comm handle);
void swm_comm_derived(const struct swm_call *call, MPI_Comm handle);
void swm_comm_copy_started(const struct swm_call *call, MPI_Comm parent, MPI_Comm handle, MPI_Request request);
/* For a communicator that only its own members know of; `parent` may be MPI_COMM_NULL. */
void swm_comm_adopt(MPI_Comm handle, MPI_Comm parent, uint64_t tag);
void swm_comm_rename(const struct swm_comm *comm, const char *name);
void swm_comm_free(const struct swm_call *call, const MPI_Comm *handle);

/* requests.c. `start` is the event that starts the request, less its id. */
void swm_request_started(const struct swm_call *call, struct sw_shape start, MPI_Request handle);
void swm_request_prepared(struct sw_shape start, MPI_Request handle);
void swm_requests_start(const struct swm_call *call, int count, const MPI_Request *handles);
void swm_request_cancel(MPI_Request handle);
void swm_request_free(const struct swm_call *call, const MPI_Request *handle);
/* Counts the requests made so far. A call that completes some reads it before MPI can reuse their handles. */
extern uint64_t swm_request_clock;
void swm_request_completed(const struct swm_call *call, MPI_Request handle, uint64_t clock, const MPI_Status *status);
void swm_message_matched(const struct swm_call *call, struct sw_shape post, MPI_Message handle);
void swm_message_take(struct swm_call *call, const MPI_Message *handle);
void swm_message_received(const struct swm_call *call, const MPI_Status *status);
void swm_message_requested(const struct swm_call *call, MPI_Request handle);

/* collectives.c */
/* The blocks that a rank sends or receives: all alike, or each with its count and perhaps its type. */
struct swm_blocks {
    MPI_Count count;
    MPI_Datatype type;
    const void *counts;
    size_t count_size;
    const MPI_Datatype *types;
};

struct swm_operation {
    enum sw_collective op;
    MPI_Comm comm;
    int root;
    bool in_place;
    struct swm_blocks sent, received;
};

void swm_collective(struct swm_call *call, const struct swm_operation *operation);
void swm_collective_started(const struct swm_call *call, const struct swm_operation *operation, MPI_Request request);
void swm_collective_prepared(const struct swm_operation *operation, MPI_Request request);
/* Enters a blocking collective call that moves no data of the program's. */
void swm_synchronize(struct swm_call *call, enum sw_collective op, struct swm_comm *comm);
static inline struct sw_shape swm_rootless(enum sw_collective op, const struct swm_comm *comm)
{
    return (struct sw_shape){.kind = SW_COLL_BEGIN, .op = (uint16_t)op, .scope = comm->id, .peer = SW_ANY};
}

/* windows.c. A `target` of NULL is all ranks. */
struct swm_comm *swm_window_of(MPI_Win handle);
void swm_window_creating(struct swm_call *call, MPI_Comm comm);
void swm_window_created(const struct swm_call *call, MPI_Win handle);
void swm_window_free(struct swm_call *call, const MPI_Win *handle);
void swm_access(const struct swm_call *call, enum sw_access op, MPI_Win handle, int target, uint64_t to, uint64_t from);
void swm_epoch_opened(const struct swm_call *call, enum sw_epoch op, MPI_Win handle, MPI_Group group);
void swm_epoch_closed(const struct swm_call *call, enum sw_epoch op, MPI_Win handle);
void swm_window_locked(const struct swm_call *call, MPI_Win handle, const int *target, int type);
void swm_window_unlocked(const struct swm_call *call, MPI_Win handle, const int *target);

/* files.c */
struct swm_comm *swm_file_of(MPI_File handle);
void swm_file_opening(struct swm_call *call, MPI_Comm comm);
void swm_file_opened(const struct swm_call *call, const char *name, MPI_File handle);
void swm_file_closing(struct swm_call *call, const MPI_File *handle);
void swm_file_closed(const struct swm_call *call);
void swm_file_access(const struct swm_call *call, enum sw_io op, MPI_File handle, uint64_t bytes);
void swm_file_started(const struct swm_call *call, enum sw_io op, MPI_File handle, uint64_t bytes, MPI_Request request);

/* The wrappers that are written by hand. */
#define SW_MPI_4 0
#define SW_MPI(...)
#define SW_BY_HAND(name, parameters) __typeof__(PMPI_##name) swm_##name;
#define SW_PLAIN(...)
#include "mpi/table.def"

#pragma GCC visibility pop

#endif

/* One-sided communication. A window is recorded as a child of its communicator. */
#include "mpi/adapter.h"

static struct swc_map windows;
static struct swc_map locks; /* the kind of each open lock, by window and target */

struct swm_comm *swm_window_of(MPI_Win handle) { return swm_table_get(&windows, KEY(handle)); }

void swm_window_creating(struct swm_call *call, MPI_Comm comm)
{
    swm_child_creating(call, comm, SW_COMM_WINDOW, SW_COLL_WIN_CREATE);
}

void swm_window_created(const struct swm_call *call, MPI_Win handle) { swm_child_created(call, &windows, KEY(handle)); }

void swm_window_free(struct swm_call *call, const MPI_Win *handle)
{
    swm_synchronize(call, SW_COLL_WIN_FREE, handle ? swm_window_of(*handle) : NULL);
    if (handle)
        swm_table_put(&windows, KEY(*handle), NULL);
}

void swm_access(const struct swm_call *call, enum sw_access op, MPI_Win handle, int target, uint64_t to, uint64_t from)
{
    const struct swm_comm *window = swm_window_of(handle);
    if (window && target != MPI_PROC_NULL)
        swm_at_entry(call, (struct sw_shape){SW_RMA_ACCESS, (uint16_t)op, .scope = window->id, .peer = target,
                                             .size = to, .aux = from});
}

static uint32_t *partners(struct swm_comm *window, enum sw_epoch op)
{
    return op == SW_EPOCH_POST || op == SW_EPOCH_WAIT ? &window->post_group : &window->start_group;
}

void swm_epoch_closed(const struct swm_call *call, enum sw_epoch op, MPI_Win handle)
{
    struct swm_comm *window = swm_window_of(handle);
    if (window && *partners(window, op))
        swm_at_exit(call,
                    (struct sw_shape){SW_RMA_SYNC, (uint16_t)op, .id = *partners(window, op), .scope = window->id});
}

void swm_epoch_opened(const struct swm_call *call, enum sw_epoch op, MPI_Win handle, MPI_Group group)
{
    struct swm_comm *window = swm_window_of(handle);
    if (window)
        *partners(window, op) = swm_group_of(group);
    swm_epoch_closed(call, op, handle);
}

/* `op` is 0 in a release, which has the kind of the lock that it ends. */
static void record_lock(const struct swm_call *call, MPI_Win handle, const int *target, enum sw_lock op)
{
    const struct swm_comm *window = swm_window_of(handle);
    if (!window || (target && *target == MPI_PROC_NULL))
        return;
    struct sw_shape shape = {op ? SW_LOCK_ACQUIRE : SW_LOCK_RELEASE, (uint16_t)op, .scope = window->id,
                             .peer = target ? *target : SW_ANY};
    uint64_t key = (uint64_t)shape.scope << 32 | (uint32_t)shape.peer;
    SWM_LOCKED;
    if (!op)
        shape.op = (uint16_t)swc_map_get(&locks, key);
    if (swc_map_set(&locks, key, op) && shape.op)
        swm_at_exit(call, shape);
}

void swm_window_locked(const struct swm_call *call, MPI_Win handle, const int *target, int type)
{
    record_lock(call, handle, target, type == MPI_LOCK_EXCLUSIVE ? SW_LOCK_EXCLUSIVE : SW_LOCK_SHARED);
}

void swm_window_unlocked(const struct swm_call *call, MPI_Win handle, const int *target)
{
    record_lock(call, handle, target, 0);
}

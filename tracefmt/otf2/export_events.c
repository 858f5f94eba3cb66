/* Turns each event into the records that Score-P would have written. */
#include "otf2/exporter.h"

void sw_otf2_attach(struct sw_otf2_exporter *out, enum sw_otf2_attribute which, uint64_t value)
{
    OTF2_Type type = sw_otf2_attributes[which].type;
    bool wide = type == OTF2_TYPE_UINT64 || type == OTF2_TYPE_INT64;
    OTF2_AttributeList_AddAttribute(out->attributes, which, type,
                                    wide ? (OTF2_AttributeValue){.uint64 = value}
                                         : (OTF2_AttributeValue){.uint32 = (uint32_t)value});
}

static uint32_t comm_of(const struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    return shape->scope < out->comms.count ? out->comms.at[shape->scope] : OTF2_UNDEFINED_COMM;
}

static uint32_t group_of(struct sw_otf2_exporter *out, uint32_t id)
{
    return sw_catalog_group(&out->catalog, sw_process_def(out->process, SW_DEF_GROUP, id));
}

static void attach_fields(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    if (comm_of(out, shape) != OTF2_UNDEFINED_COMM)
        sw_otf2_attach(out, SW_ATTRIBUTE_COMM, comm_of(out, shape));
    const uint64_t values[] = {[SW_ATTRIBUTE_OP] = shape->op,
                               [SW_ATTRIBUTE_PEER] = (uint64_t)(int64_t)shape->peer,
                               [SW_ATTRIBUTE_TAG] = (uint64_t)(int64_t)shape->tag,
                               [SW_ATTRIBUTE_AUX] = shape->aux};
    for (unsigned which = 0; which < SW_COUNT(values); which++)
        if (values[which])
            sw_otf2_attach(out, which, values[which]);
}

static void carry(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    const struct sw_comm_def *comm = sw_process_def(out->process, SW_DEF_COMM, shape->scope);
    const struct sw_region_def *mark =
        sw_process_def(out->process, SW_DEF_REGION, shape->kind == SW_MARK ? shape->id : 0);
    attach_fields(out, shape);
    if (mark)
        sw_otf2_attach(out, SW_ATTRIBUTE_REGION, sw_catalog_region(&out->catalog, mark));
    else if (shape->id && shape->kind != SW_TASK_CREATE)
        sw_otf2_attach(out, SW_ATTRIBUTE_REQUEST, shape->id);
    if (shape->kind == SW_COLL_BEGIN && comm && group_of(out, comm->sources) != OTF2_UNDEFINED_GROUP)
        sw_otf2_attach(out, SW_ATTRIBUTE_SOURCES, group_of(out, comm->sources));
    SW_WRITE(ParameterUnsignedInt, sw_catalog_parameter(shape->kind), shape->size);
}

/* Where the event that began a collective is kept until its end. */
static struct sw_shape *collective_of(struct sw_otf2_exporter *out, uint32_t request)
{
    if (!request)
        return &out->collective;
    uint32_t number = sw_intern(&out->request_ids, &request, sizeof request);
    SW_EXTEND(out->requests, (size_t)number + 1);
    return &out->requests.at[number];
}

/* MPI_Init and MPI_Finalize have only ENTER and LEAVE. */
static void write_collective(struct sw_otf2_exporter *out, const struct sw_shape *event)
{
    struct sw_shape *kept = collective_of(out, event->id);
    bool begins = event->kind == SW_COLL_BEGIN;
    const struct sw_shape coll = begins ? *event : *kept;
    *kept = begins ? coll : (struct sw_shape){0};
    uint32_t comm = comm_of(out, &coll);
    bool in_mpi = sw_otf2_region_of(out, sw_walk_top(&out->walk))->paradigm == SW_PARADIGM_MPI;
    if (comm == OTF2_UNDEFINED_COMM || (in_mpi && (coll.op == SW_COLL_INIT || coll.op == SW_COLL_FINALIZE)))
        return;
    int op = sw_otf2_theirs(sw_otf2_collectives, coll.op, -1);
    int window_op = coll.id ? -1 : sw_otf2_theirs(sw_otf2_window_collectives, coll.op, -1);
    uint32_t root = coll.peer == SW_ROOT_SELF ? OTF2_COLLECTIVE_ROOT_SELF : (uint32_t)coll.peer;
    if (coll.peer == SW_ANY && coll.op >= SW_COLL_BCAST && coll.op <= SW_COLL_GATHERV &&
        ((const struct sw_comm_def *)sw_process_def(out->process, SW_DEF_COMM, coll.scope))->remote_group)
        root = OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    if (window_op >= 0 && begins) {
        SW_WRITE(RmaCollectiveBegin);
    } else if (window_op >= 0) {
        uint32_t window = sw_catalog_window(&out->catalog, comm), level = OTF2_RMA_SYNC_LEVEL_PROCESS;
        if (coll.op == SW_COLL_WIN_CREATE)
            SW_WRITE(RmaWinCreate, window);
        else if (coll.op == SW_COLL_WIN_FREE)
            SW_WRITE(RmaWinDestroy, window);
        else
            level |= OTF2_RMA_SYNC_LEVEL_MEMORY;
        SW_WRITE(RmaCollectiveEnd, (uint8_t)window_op, level, window, root, coll.size, coll.aux);
    } else if (op < 0) {
        carry(out, event);
    } else if (begins) {
        coll.id ? SW_WRITE(NonBlockingCollectiveRequest, coll.id) : SW_WRITE(MpiCollectiveBegin);
    } else if (coll.id) {
        SW_WRITE(NonBlockingCollectiveComplete, (uint8_t)op, comm, root, coll.size, coll.aux, coll.id);
    } else {
        SW_WRITE(MpiCollectiveEnd, (uint8_t)op, comm, root, coll.size, coll.aux);
    }
}

static void write_message(struct sw_otf2_exporter *out, const struct sw_shape *shape, uint32_t comm)
{
    uint32_t peer = (uint32_t)shape->peer, tag = (uint32_t)shape->tag;
    if (shape->kind == SW_SEND && shape->id)
        SW_WRITE(MpiIsend, peer, comm, tag, shape->size, shape->id);
    else if (shape->kind == SW_SEND)
        SW_WRITE(MpiSend, peer, comm, tag, shape->size);
    else if (shape->id)
        SW_WRITE(MpiIrecv, peer, comm, tag, shape->size, shape->id);
    else
        SW_WRITE(MpiRecv, peer, comm, tag, shape->size);
}

/* The place in symmetric memory. */
static void attach_address(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    if (shape->tag)
        sw_otf2_attach(out, SW_ATTRIBUTE_TAG, (uint64_t)(int64_t)shape->tag);
    if (shape->id)
        sw_otf2_attach(out, SW_ATTRIBUTE_OFFSET, shape->id);
}

static void write_one_sided(struct sw_otf2_exporter *out, const struct sw_shape *shape, uint32_t window)
{
    uint32_t peer = (uint32_t)shape->peer;
    if (shape->kind == SW_LOCK_ACQUIRE) {
        SW_WRITE(RmaRequestLock, window, peer, shape->size,
                 shape->op == SW_LOCK_SHARED ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
    } else if (shape->kind == SW_LOCK_RELEASE) {
        SW_WRITE(RmaReleaseLock, window, peer, shape->size);
    } else if (shape->kind == SW_AWAIT) {
        attach_address(out, shape);
        sw_otf2_attach(out, SW_ATTRIBUTE_SIZE, shape->size);
        SW_WRITE(RmaWaitChange, window);
    } else if (shape->kind == SW_RMA_SYNC) {
        uint32_t memory = shape->op >= SW_EPOCH_COMPLETE ? OTF2_RMA_SYNC_LEVEL_MEMORY : 0;
        SW_WRITE(RmaGroupSync, OTF2_RMA_SYNC_LEVEL_PROCESS | memory, window, group_of(out, shape->id));
    } else {
        uint64_t matching = ++out->matching;
        attach_address(out, shape);
        if (shape->op == SW_ACCESS_PUT)
            SW_WRITE(RmaPut, window, peer, shape->size, matching);
        else if (shape->op == SW_ACCESS_GET)
            SW_WRITE(RmaGet, window, peer, shape->aux, matching);
        else
            SW_WRITE(RmaAtomic, window, peer,
                     shape->aux ? OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE : OTF2_RMA_ATOMIC_TYPE_ACCUMULATE,
                     shape->size, shape->aux, matching);
        SW_WRITE(RmaOpCompleteBlocking, window, matching);
    }
}

static void write_io(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    const struct sw_file_def *file = sw_process_def(out->process, SW_DEF_FILE, shape->scope);
    uint32_t handle = sw_catalog_file(&out->catalog, file ? file->name : "(unknown)");
    int mode = sw_otf2_theirs(sw_otf2_transfers, shape->op, -1);
    if (mode >= 0) {
        SW_WRITE(IoOperationBegin, handle, (uint8_t)mode, OTF2_IO_OPERATION_FLAG_NONE, shape->size, ++out->matching);
        SW_WRITE(IoOperationComplete, handle, shape->size, out->matching);
    } else if (shape->op == SW_IO_OPEN) {
        SW_WRITE(IoCreateHandle, handle, OTF2_IO_ACCESS_MODE_READ_WRITE, OTF2_IO_CREATION_FLAG_NONE,
                 OTF2_IO_STATUS_FLAG_NONE);
    } else if (shape->op == SW_IO_CLOSE) {
        SW_WRITE(IoDestroyHandle, handle);
    } else if (shape->op == SW_IO_SEEK) {
        SW_WRITE(IoSeek, handle, 0, OTF2_IO_SEEK_FROM_CURRENT, OTF2_UNDEFINED_UINT64);
    }
}

static void write_counter(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    const struct sw_counter_def *counter = sw_process_def(out->process, SW_DEF_COUNTER, shape->id);
    if (!counter)
        return;
    uint32_t id = sw_catalog_counter(&out->catalog, counter);
    SW_EXTEND(out->totals, id + 1);
    out->totals.at[id] = shape->size + (counter->gauge ? 0 : out->totals.at[id]);
    SW_WRITE(Metric, id, 1, &(OTF2_Type){OTF2_TYPE_UINT64}, &(OTF2_MetricValue){.unsigned_int = out->totals.at[id]});
}

static void write_in_call(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    uint32_t comm = comm_of(out, shape);
    switch (shape->kind) {
    case SW_SEND:
    case SW_RECV:
        if (comm != OTF2_UNDEFINED_COMM)
            write_message(out, shape, comm);
        break;
    case SW_SEND_DONE:
        SW_WRITE(MpiIsendComplete, shape->id);
        break;
    case SW_RECV_POST:
        if (comm != OTF2_UNDEFINED_COMM)
            attach_fields(out, shape);
        SW_WRITE(MpiIrecvRequest, shape->id);
        break;
    case SW_CANCELLED:
        SW_WRITE(MpiRequestCancelled, shape->id);
        break;
    case SW_COLL_BEGIN:
    case SW_COLL_END:
        write_collective(out, shape);
        break;
    case SW_RMA_ACCESS:
    case SW_RMA_SYNC:
    case SW_LOCK_ACQUIRE:
    case SW_LOCK_RELEASE:
    case SW_AWAIT:
        if (comm != OTF2_UNDEFINED_COMM)
            write_one_sided(out, shape, sw_catalog_window(&out->catalog, comm));
        else if (!shape->scope && shape->kind == SW_AWAIT)
            carry(out, shape);
        else if (!shape->scope && shape->kind >= SW_LOCK_ACQUIRE)
            sw_otf2_write_threaded(out, shape);
        break;
    case SW_IO:
        write_io(out, shape);
        break;
    case SW_COUNTER:
        write_counter(out, shape);
        break;
    case SW_RECORDING:
        sw_otf2_write_recording(out, shape->op);
        break;
    default:
        if (shape->kind >= SW_FORK && shape->kind <= SW_TASK_END && sw_otf2_write_threaded(out, shape))
            break;
        if (sw_otf2_is_carried(shape->kind))
            carry(out, shape);
    }
}

static uint64_t time_of(const struct sw_otf2_exporter *out, const struct sw_event *event)
{
    return sw_otf2_ticks(out, event->time) + out->time_offset;
}

static void write_now(struct sw_otf2_exporter *out, const struct sw_event *event)
{
    const struct sw_shape *shape = &event->shape;
    uint64_t time = time_of(out, event);
    if (shape->kind == SW_POLL_BEGIN) {
        out->poll_begin = time;
        out->polling = true;
    } else if (shape->kind == SW_POLL_END) {
        out->poll_end = time;
        *SW_PUSH(out->polls) = *shape;
    } else if (shape->kind == SW_ENTER) {
        sw_otf2_write_enter(out, time, shape->id);
    } else if (shape->kind == SW_LEAVE) {
        out->joining = sw_otf2_region_of(out, sw_walk_top(&out->walk))->role == SW_ROLE_PARALLEL;
        sw_otf2_write_leave(out, time);
    } else if (shape->kind == SW_SAMPLE) {
        sw_otf2_write_sample(out, time, shape);
    } else {
        if (shape->kind != SW_COUNTER && (shape->kind < SW_FORK || shape->kind > SW_TEAM_END))
            sw_otf2_close_frames(out);
        out->time = SW_MAX(out->time, time);
        out->joining &= shape->kind != SW_JOIN;
        write_in_call(out, shape);
    }
}

void sw_otf2_catch_up(struct sw_otf2_exporter *out)
{
    if (out->polls.count)
        sw_otf2_write_polls(out);
    SW_EACH (event, out->held)
        write_now(out, event);
    out->held.count = 0;
    out->polling = out->fork_has_team = false;
}

/* Whether the event comes between a fork and the entry of its region, whose frames must be entered before the fork so
 * that the workers inherit them; or inside a run of polls, which is written at its end. */
static bool must_wait(struct sw_otf2_exporter *out, const struct sw_shape *shape)
{
    bool forking = out->held.count && out->held.at[0].shape.kind == SW_FORK;
    if (forking && shape->kind == SW_TEAM_BEGIN && !out->fork_has_team)
        return out->fork_has_team = shape->size == out->held.at[0].shape.size;
    return (forking || out->polling) && (shape->kind == SW_SAMPLE || shape->kind == SW_COUNTER);
}

bool sw_otf2_write_event(void *exporter, const struct sw_event *event)
{
    struct sw_otf2_exporter *out = exporter;
    const struct sw_shape *shape = &event->shape;
    out->catalog.first_time = SW_MIN(out->catalog.first_time, time_of(out, event));
    out->catalog.last_time = SW_MAX(out->catalog.last_time, time_of(out, event));
    bool waits = must_wait(out, shape);
    if (shape->kind == SW_ENTER && out->fork_has_team)
        sw_otf2_open_frames(out, time_of(out, out->held.at), shape->id);
    if (!waits && shape->kind != SW_POLL_END && (out->polling || out->polls.count || out->held.count))
        sw_otf2_catch_up(out);
    if (waits || shape->kind == SW_FORK)
        *SW_PUSH(out->held) = *event;
    else
        write_now(out, event);
    return !sw_otf2_has_error();
}

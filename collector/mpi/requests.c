/* Open requests, by handle. A handle may stand for several: a library can give one shared handle to all requests
 * that are complete at once, and can reuse a handle on one thread before another has noted its end. So each handle
 * has a stack of records, and a call ends the newest one that is older than the call. */
#include "mpi/messages.h"

enum { MOST_IDS = 1 << 24 };

struct swm_request {
    struct swm_request *older;
    uint64_t made;         /* by swm_request_clock */
    struct sw_shape start; /* its id is 0 while a persistent request is inactive */
    bool persistent, cancelling;
};

/* An id returns to the thread that started it, since only that one may start it again. */
struct id {
    uint32_t owner, next_free;
    uint64_t ended;
};

uint64_t swm_request_clock;
static struct swc_map requests, messages;
static struct swm_request *spare_records;
static struct id *ids;
static uint32_t *first_free; /* by thread */
static size_t id_count = 1, id_capacity, thread_capacity;

/* Makes `index` valid in an array; new items are zero. */
static bool reach(void *array_address, size_t *capacity, size_t index, size_t item_size)
{
    if (SW_LIKELY(index < *capacity))
        return true;
    size_t wanted = 2 * index + 16;
    char *grown = realloc(*(void **)array_address, wanted * item_size);
    if (!grown) {
        swc_out_of_memory();
        return false;
    }
    memset(grown + *capacity * item_size, 0, (wanted - *capacity) * item_size);
    *(void **)array_address = grown;
    *capacity = wanted;
    return true;
}

/* Locked. 0 if there is none. An id's uses must not overlap in time, even if another thread ended the last one. */
static uint32_t take_id(uint32_t thread, uint64_t time)
{
    if (!reach(&first_free, &thread_capacity, thread, sizeof *first_free))
        return 0;
    uint32_t id = first_free[thread];
    if (id && ids[id].ended < time) {
        first_free[thread] = ids[id].next_free;
        return id;
    }
    if (id_count == MOST_IDS || !reach(&ids, &id_capacity, id_count, sizeof *ids))
        return 0;
    ids[id_count].owner = thread;
    return (uint32_t)id_count++;
}

/* Locked. */
static void release_id(uint32_t id, uint64_t time)
{
    if (id) {
        ids[id].ended = time;
        ids[id].next_free = first_free[ids[id].owner];
        first_free[ids[id].owner] = id;
    }
}

/* Locked. */
static void recycle(struct swm_request *request)
{
    request->older = spare_records;
    spare_records = request;
}

/* Locked. Returns the record, or NULL after recycling it. */
static struct swm_request *push(struct swc_map *table, uint64_t key, struct swm_request *request)
{
    request->older = (struct swm_request *)swc_map_get(table, key);
    request->made = swm_request_clock + 1;
    __atomic_store_n(&swm_request_clock, request->made, __ATOMIC_RELAXED);
    if (swc_map_set(table, key, (uintptr_t)request))
        return request;
    recycle(request);
    return NULL;
}

/* Locked. */
static struct swm_request *add(struct swc_map *table, uint64_t key, struct sw_shape start, bool persistent)
{
    struct swm_request *request = spare_records;
    if (request) {
        spare_records = request->older;
    } else if (!(request = malloc(sizeof *request))) {
        swc_out_of_memory();
        return NULL;
    }
    *request = (struct swm_request){.start = start, .persistent = persistent};
    return push(table, key, request);
}

/* Locked. Gives the event to record. */
static struct sw_shape activate(struct swm_request *request, uint32_t thread, uint64_t time)
{
    if (request && (request->start.id = take_id(thread, time))) {
        request->cancelling = false;
        return request->start;
    }
    return (struct sw_shape){.kind = SW_LOST, .size = 1};
}

static void start_new(const struct swm_call *call, uint64_t time, struct swc_map *table, uint64_t key,
                      struct sw_shape start)
{
    {
        SWM_LOCKED;
        start = activate(add(table, key, start, false), call->base.thread->id, time);
    }
    swc_emit(call->base.thread, time, start);
}

void swm_request_started(const struct swm_call *call, struct sw_shape start, MPI_Request handle)
{
    start_new(call, call->base.entry, &requests, KEY(handle), start);
}

void swm_request_prepared(struct sw_shape start, MPI_Request handle)
{
    SWM_LOCKED;
    add(&requests, KEY(handle), start, true);
}

void swm_requests_start(const struct swm_call *call, int count, const MPI_Request *handles)
{
    SWM_LOCKED;
    for (int i = 0; i < count; i++) {
        struct swm_request *request = (struct swm_request *)swc_map_get(&requests, KEY(handles[i]));
        if (request && request->persistent)
            swm_at_entry(call, activate(request, call->base.thread->id, call->base.entry));
    }
}

void swm_request_cancel(MPI_Request handle)
{
    SWM_LOCKED;
    struct swm_request *request = (struct swm_request *)swc_map_get(&requests, KEY(handle));
    if (request)
        request->cancelling = true;
}

/* Ends a use of the handle at `time`, and gives its record as it was. The id is 0 if there was none. */
static struct swm_request finish(MPI_Request handle, uint64_t clock, uint64_t time, bool for_good)
{
    SWM_LOCKED;
    struct swm_request *newer = NULL, *request = (struct swm_request *)swc_map_get(&requests, KEY(handle));
    for (; request && request->made > clock; request = request->older)
        newer = request;
    if (!request)
        return (struct swm_request){0};
    struct swm_request ended = *request;
    release_id(request->start.id, time);
    request->start.id = 0;
    if (for_good || !request->persistent) {
        if (newer)
            newer->older = request->older;
        else
            swc_map_set(&requests, KEY(handle), (uintptr_t)request->older);
        recycle(request);
    }
    return ended;
}

void swm_request_free(const struct swm_call *call, const MPI_Request *handle)
{
    swm_enter(call);
    uint32_t id = handle ? finish(*handle, UINT64_MAX, call->base.entry, true).start.id : 0;
    if (id)
        swm_at_entry(call, (struct sw_shape){.kind = SW_FREED, .id = id});
}

static void record_end(const struct swm_call *call, const struct swm_request *request, const MPI_Status *status)
{
    if (!request->start.id)
        return;
    int cancelled = 0;
    if (request->cancelling)
        REAL(Test_cancelled)(status, &cancelled);
    struct sw_shape end = {.kind = request->start.kind == SW_SEND ? SW_SEND_DONE : SW_COLL_END};
    if (cancelled)
        end.kind = SW_CANCELLED;
    else if (request->start.kind == SW_RECV_POST)
        end = swm_arrival(SW_RECV, request->start.scope, status);
    end.id = request->start.id;
    swm_at_exit(call, end);
}

void swm_request_completed(const struct swm_call *call, MPI_Request handle, uint64_t clock, const MPI_Status *status)
{
    struct swm_request ended = finish(handle, clock, call->base.exit, false);
    record_end(call, &ended, status);
}

void swm_message_matched(const struct swm_call *call, struct sw_shape post, MPI_Message handle)
{
    start_new(call, call->base.exit, &messages, KEY(handle), post);
}

void swm_message_take(struct swm_call *call, const MPI_Message *handle)
{
    swm_enter(call);
    SWM_LOCKED;
    call->request = handle ? (struct swm_request *)swc_map_get(&messages, KEY(*handle)) : NULL;
    if (call->request)
        swc_map_set(&messages, KEY(*handle), (uintptr_t)call->request->older);
}

void swm_message_received(const struct swm_call *call, const MPI_Status *status)
{
    if (!call->request)
        return;
    record_end(call, call->request, status);
    SWM_LOCKED;
    release_id(call->request->start.id, call->base.exit);
    recycle(call->request);
}

void swm_message_requested(const struct swm_call *call, MPI_Request handle)
{
    SWM_LOCKED;
    if (call->request)
        push(&requests, KEY(handle), call->request);
}

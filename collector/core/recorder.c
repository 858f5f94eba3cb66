/* Each thread's ring of events: making it, emptying it, and ending it with its thread. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/core.h"
#include "core/stack.h"
#include "core/thread_ids.h"

enum { BATCH_EVENTS = SWC_RING_EVENTS / 4, LARGEST_UNWOUND_STACK = 1 << 20, MOST_SPARES = 16, NAME_SIZE = 17 };

enum { BATCHES_A_CHUNK = 7 }; /* as many as a held chunk has room for */

struct storage {
    struct swc_recorder recorder;
    uint64_t announced; /* what SW_THREAD_BEGIN called the thread, or 0 */
    bool ending;
    bool flushes_along, cuts_chunk; /* with its team, the next time */
    /* Of a seat. */
    uint32_t team;
    const uint64_t *joined;
    uint64_t settled;     /* when the last region began that a flush has ended */
    bool drops_ending;    /* that region's, which is yet to come */
    char name[NAME_SIZE]; /* that the system had for the thread when it was defined */
    struct sw_event ring[SWC_RING_EVENTS];
};

__thread struct swc_recorder *swc_self;
SWC_THREAD_LOCAL bool swc_thread_is_quiet;

/* For threads that do not record: it always looks busy. */
static struct swc_recorder disabled = {.frame = SWC_BUSY};
static struct swc_recorder *recorders, *unclaimed_main;
static struct swc_recorder *spares; /* of ended threads: fresh memory costs more than a short thread does */
static unsigned attached, seats, spare_count;
static pthread_key_t thread_key;
static uint32_t root_path;
static struct swc_region root_region = {NULL, "", SW_PARADIGM_USER, SW_ROLE_ARTIFICIAL};
static struct swc_region flush_region = {"TRACE BUFFER FLUSH", "", SW_PARADIGM_MEASUREMENT, SW_ROLE_ARTIFICIAL};

static struct storage *storage_of(struct swc_recorder *thread) { return (struct storage *)thread; }

unsigned swc_recorders_attached(void) { return __atomic_load_n(&attached, __ATOMIC_RELAXED); }

unsigned swc_recorders_running(void) { return swc_recorders_attached() + __atomic_load_n(&seats, __ATOMIC_RELAXED); }

void swc_recorder_disable(void) { swc_self = &disabled; }

/* Locked. */
static void drain_until(struct swc_recorder *thread, uint64_t head)
{
    uint64_t tail = thread->tail;
    for (bool *drops = &storage_of(thread)->drops_ending; *drops && tail < head; tail++)
        *drops = thread->ring[tail % SWC_RING_EVENTS].shape.kind != SW_TEAM_END;
    while (tail < head) {
        struct sw_event *events = &thread->ring[tail % SWC_RING_EVENTS];
        size_t count = SW_MIN(head - tail, SWC_RING_EVENTS - tail % SWC_RING_EVENTS);
        tail += count;
        count = swc_stack_drop_hidden(thread->stacks, events, count);
        thread->in_polls = count && events[count - 1].shape.kind == SW_POLL_BEGIN;
        swc_output_events(thread->id, events, count);
    }
    __atomic_store_n(&thread->tail, tail, __ATOMIC_RELEASE);
}

/* Locked. Leaves all but the `kept` outermost regions. */
static void leave_regions(const struct swc_recorder *thread, uint32_t kept, uint64_t time)
{
    for (uint32_t depth = swc_output_depth(thread->id); depth > kept; depth--)
        swc_output_events(thread->id, &(struct sw_event){time, {.kind = SW_LEAVE}}, 1);
}

/* Locked. Ends a seat's last region if it is over, and its worker has not come back to do that. The second look at
 * `begun` shows that `head` is still that region's. */
static void settle(struct swc_recorder *seat)
{
    struct storage *storage = storage_of(seat);
    uint64_t begun = __atomic_load_n(&seat->begun, __ATOMIC_ACQUIRE);
    uint64_t time = __atomic_load_n(storage->joined, __ATOMIC_ACQUIRE);
    uint64_t head = __atomic_load_n(&seat->head, __ATOMIC_ACQUIRE);
    if (!begun || begun == storage->settled || time <= begun ||
        __atomic_load_n(&seat->begun, __ATOMIC_ACQUIRE) != begun)
        return;
    drain_until(seat, head);
    leave_regions(seat, 0, time);
    swc_output_events(seat->id, &(struct sw_event){time, {SW_TEAM_END, .size = storage->team}}, 1);
    storage->settled = begun;
    storage->drops_ending = true;
}

/* Locked. */
static void drain(struct swc_recorder *thread)
{
    if (storage_of(thread)->joined)
        settle(thread);
    drain_until(thread, __atomic_load_n(&thread->head, __ATOMIC_ACQUIRE));
}

/* Locked. */
static void close_regions(struct swc_recorder *thread, uint32_t kept)
{
    drain(thread);
    struct sw_event events[SWC_POLL_PATHS];
    if (thread->in_polls)
        swc_output_events(thread->id, events, swc_polls_summary(thread, events));
    thread->in_polls = false;
    leave_regions(thread, kept, swc_now());
}

void swc_recorders_drain(void)
{
    for (struct swc_recorder *thread = recorders; thread; thread = thread->next)
        drain(thread);
}

void swc_recorders_close(void)
{
    for (struct swc_recorder *thread = recorders; thread; thread = thread->next)
        close_regions(thread, 0);
}

/* Locked. Its recorder has a stack cache, whose entries hold for any thread. */
static struct storage *take_storage(void)
{
    if (spares) {
        struct storage *spare = storage_of(spares);
        spares = spares->next;
        spare_count--;
        return spare;
    }
    struct storage *storage = swc_pages_new(sizeof *storage);
    if (storage && (storage->recorder.stacks = swc_stack_cache_new()))
        return storage;
    swc_pages_free(storage, sizeof *storage);
    return NULL;
}

/* Locked. */
static struct swc_recorder *new_location(const char *name)
{
    struct storage *storage = take_storage();
    if (!storage)
        return NULL;
    struct swc_recorder *thread = &storage->recorder;
    *thread = (struct swc_recorder){.id = swc_output_define((struct sw_def){SW_DEF_THREAD, .thread = {name}}),
                                    .limit = SWC_RING_EVENTS,
                                    .mark = BATCH_EVENTS,
                                    .ring = storage->ring,
                                    .stacks = thread->stacks,
                                    .scope = {UINTPTR_MAX, root_path},
                                    .next = recorders,
                                    .link = &recorders};
    storage->announced = 0;
    storage->ending = false;
    storage->joined = NULL;
    storage->settled = 0;
    storage->drops_ending = false;
    *storage->name = '\0';
    if (recorders)
        recorders->link = &thread->next;
    recorders = thread;
    return thread;
}

/* Locked. */
static struct swc_recorder *new_recorder(const char *name, uint64_t start)
{
    struct swc_recorder *thread = new_location(name);
    if (thread)
        swc_emit(thread, start, (struct sw_shape){.kind = SW_ENTER, .id = root_path});
    return thread;
}

/* Locked. */
static void end_location(struct swc_recorder *thread)
{
    uint64_t announced = storage_of(thread)->announced;
    if (announced) {
        close_regions(thread, 1);
        swc_output_events(thread->id, &(struct sw_event){swc_now(), {SW_THREAD_END, .size = announced}}, 1);
    }
    close_regions(thread, 0);
    swc_output_end_thread(thread->id);
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    swc_scopes_release(thread);
    if (spare_count < MOST_SPARES) {
        thread->next = spares;
        spares = thread;
        spare_count++;
    } else {
        swc_stack_cache_free(thread->stacks);
        swc_pages_free(thread, sizeof(struct storage));
    }
}

struct swc_recorder *swc_seat_new(const char *name, uint32_t team, const uint64_t *joined)
{
    SWC_LOCKED;
    struct swc_recorder *seat = new_location(name);
    if (seat) {
        storage_of(seat)->team = team;
        storage_of(seat)->joined = joined;
        __atomic_add_fetch(&seats, 1, __ATOMIC_RELAXED);
    }
    return seat;
}

void swc_seat_retire(struct swc_recorder *seat)
{
    SWC_LOCKED;
    end_location(seat);
    __atomic_sub_fetch(&seats, 1, __ATOMIC_RELAXED);
}

void swc_recorder_announce(struct swc_recorder *thread, uint64_t name)
{
    storage_of(thread)->announced = name;
    swc_emit(thread, swc_now(), (struct sw_shape){SW_THREAD_BEGIN, .size = name});
}

/* Returns how many recording threads remain. */
static unsigned retire(struct swc_recorder *thread)
{
    SWC_LOCKED;
    swc_self = NULL;
    swc_thread_is_quiet = true;
    char name[NAME_SIZE] = ""; /* most threads are named after they have started */
    const char *first_name = storage_of(thread)->name;
    if (*first_name && prctl(PR_GET_NAME, name) == 0 && strcmp(name, first_name) != 0)
        swc_output_define((struct sw_def){SW_DEF_THREAD, thread->id, .thread = {name}});
    end_location(thread);
    return __atomic_sub_fetch(&attached, 1, __ATOMIC_RELAXED);
}

static void at_thread_exit(void *thread)
{
    if (thread != swc_self || !swc_process_is_own())
        return;
    /* The destructors of the program's own keys come first. */
    if (!storage_of(thread)->ending && pthread_setspecific(thread_key, thread) == 0) {
        storage_of(thread)->ending = true;
        return;
    }
    swc_sampler_end_thread(thread);
    if (retire(thread) == 0)
        swc_flusher_follow_threads();
}

void swc_recorders_start(const char *program, uint64_t start)
{
    root_region.name = program;
    root_path = swc_path_of_region(0, &root_region);
    if (pthread_key_create(&thread_key, at_thread_exit) == 0)
        unclaimed_main = new_recorder("main", start);
    else
        swc_out_of_memory();
}

static struct swc_recorder *take_recorder(void)
{
    SWC_LOCKED;
    if (!swc_process_start())
        return NULL;
    struct swc_recorder *thread = unclaimed_main;
    if (thread && syscall(SYS_gettid) == getpid()) {
        unclaimed_main = NULL;
    } else {
        char name[NAME_SIZE] = "";
        prctl(PR_GET_NAME, name);
        if ((thread = new_recorder(name, swc_now())))
            memcpy(storage_of(thread)->name, name, sizeof name);
    }
    __atomic_add_fetch(&attached, thread != NULL, __ATOMIC_RELAXED);
    return thread;
}

static struct swc_recorder *attach(void)
{
    SWC_KEEP_ERRNO;
    if (swc_thread_is_quiet || !swc_process_is_own())
        return NULL;
    swc_recorder_disable();
    struct swc_recorder *thread = take_recorder();
    if (thread && pthread_setspecific(thread_key, thread) != 0) { /* its end would go unnoticed */
        swc_out_of_memory();
        retire(thread);
        swc_recorder_disable();
        return NULL;
    }
    if (thread) {
        swc_thread_id_note(thread->id);
        swc_flusher_follow_threads();
        swc_self = thread;
        swc_sampler_begin_thread(thread);
    }
    return thread;
}

/* An error handler may leave a call by longjmp or an exception. A later call from no deeper in the same stack
 * shows that it did. */
static bool was_abandoned(const struct swc_recorder *thread, uintptr_t frame)
{
    stack_t other;
    return frame >= thread->frame && frame - thread->frame < LARGEST_UNWOUND_STACK && sigaltstack(NULL, &other) == 0 &&
           !(other.ss_flags & SS_ONSTACK);
}

struct swc_recorder *swc_recorder_claim(uintptr_t frame)
{
    struct swc_recorder *thread = swc_self;
    if (!thread)
        return attach();
    if (!was_abandoned(thread, frame))
        return NULL;
    thread->frame = frame;
    if (thread->entered)
        swc_emit(thread, swc_now(), (struct sw_shape){.kind = SW_LEAVE});
    thread->entered = false;
    return thread;
}

struct swc_recorder *swc_recorder_claim_for(uintptr_t frame, const struct swc_region *region)
{
    if (!swc_self && (region->paradigm == SW_PARADIGM_MPI || region->paradigm == SW_PARADIGM_SHMEM))
        swc_thread_is_quiet = false;
    return swc_recorder_claim(frame);
}

void swc_recorder_switch_root(bool on)
{
    struct swc_recorder *thread = swc_self;
    if (!thread || thread->frame)
        return;
    swc_hold(thread, SWC_BUSY);
    swc_polls_end(thread);
    swc_emit(thread, swc_now(), on ? (struct sw_shape){SW_ENTER, .id = root_path} : (struct sw_shape){SW_LEAVE});
    swc_unclaim(thread);
}

static void find_room(struct swc_recorder *thread)
{
    thread->limit = __atomic_load_n(&thread->tail, __ATOMIC_ACQUIRE) + SWC_RING_EVENTS;
}

/* Threads do this side by side, except the first time. Returns the path that the stall is charged to. */
static uint32_t flush_inline(struct swc_recorder *thread)
{
    static uint32_t flush_path;
    __attribute__((cleanup(swc_unlock), unused)) const struct swc_held held = swc_lock_undecided();
    bool shared = flush_path && swc_output_can_share(thread->id), along = shared && storage_of(thread)->flushes_along;
    (shared ? swc_lock_share : swc_lock_exclude)();
    if (!flush_path)
        flush_path = swc_path_of_region(root_path, &flush_region);
    if (along)
        swc_output_hold_chunk(thread->id);
    drain(thread);
    if (along && storage_of(thread)->cuts_chunk)
        swc_output_cut_chunk(thread->id);
    storage_of(thread)->flushes_along = false;
    return flush_path;
}

void swc_recorder_make_room(struct swc_recorder *thread)
{
    find_room(thread);
    if (thread->limit - thread->head < SWC_MOST_AT_ONCE) {
        flush_inline(thread);
        find_room(thread);
    }
}

void swc_recorder_flush_along(struct swc_recorder *thread, uint32_t turn)
{
    if (thread->head + BATCH_EVENTS / 2 >= thread->mark) {
        thread->mark = thread->head;
        storage_of(thread)->flushes_along = true;
        storage_of(thread)->cuts_chunk = turn % BATCHES_A_CHUNK == 0;
    }
}

void swc_recorder_hand_over(struct swc_recorder *thread)
{
    find_room(thread);
    bool can_wait = thread->limit - thread->head > BATCH_EVENTS;
    if (!(can_wait && swc_process_has_spare_core() && swc_flusher_wake())) {
        uint64_t start = swc_now();
        uint32_t path = flush_inline(thread);
        find_room(thread);
        swc_emit(thread, start, (struct sw_shape){.kind = SW_ENTER, .id = path});
        swc_emit(thread, swc_now(), (struct sw_shape){.kind = SW_LEAVE});
    }
    thread->mark = thread->head + BATCH_EVENTS;
}

/* Reads a process's events up to the frontier: keeps each thread's stack and charges its time to slots. */
#include "replay/charge.h"

/* A call is read to its end, even past the frontier, unless it holds more events than this. */
enum { MOST_EVENTS_PAST_FRONTIER = 1 << 16 };

static double with_logical_clock(struct sw_location *location, double time_ns)
{
    const struct sw_place *place = location->place;
    for (; location->next_jump < place->jumps.count && place->jumps.at[location->next_jump].time_ns <= time_ns;)
        location->level = place->jumps.at[location->next_jump++].level;
    return location->next_jump ? sw_after_jump(location->level, time_ns) : time_ns;
}

static inline double time_of(struct sw_location *location, uint64_t ticks)
{
    double time_ns = sw_clock_ns(&location->actor->member->clock, ticks);
    return SW_UNLIKELY(location->place->jumps.count) ? with_logical_clock(location, time_ns) : time_ns;
}

/* Charges the time between the polls of a run. */
static void end_polling(struct sw_location *location)
{
    const struct sw_frame *frame = sw_top_frame(location);
    location->polling = false;
    sw_charge(location, frame ? sw_own_slot(location, frame, frame->last_child, false) : SW_NONE,
              location->poll_end_ns);
}

static inline void push_frame(struct sw_location *location, uint32_t slot, uint32_t path, double time_ns,
                              uint64_t ticks)
{
    location->open_calls += location->timeline.slots.at[slot].is_call;
    *SW_PUSH(location->stack) =
        (struct sw_frame){time_ns, time_ns, ticks, slot, path, (uint32_t)location->pending.count, SW_NONE};
}

static inline void enter(struct sw_location *location, const struct sw_resolved *callee, double time_ns, uint64_t ticks)
{
    if (SW_UNLIKELY(location->polling))
        end_polling(location);
    /* The collector's own work must not cut a gap in two: it is charged as if it came first. */
    if (SW_LIKELY(!location->timeline.slots.at[callee->slot].is_overhead || !location->stack.count)) {
        if (SW_UNLIKELY(location->has_openmp))
            sw_openmp_enter(location, callee->slot, time_ns);
        else
            sw_charge_caller(location, callee->slot, time_ns);
    }
    bool inside = sw_clock_holds(&location->actor->member->clock, ticks);
    location->timeline.slots.at[callee->slot].visits += inside;
    push_frame(location, inside ? callee->slot : sw_outside_slot(location, callee->slot), callee->id, time_ns, ticks);
}

static inline __attribute__((always_inline)) void leave(struct sw_location *location, double time_ns)
{
    if (SW_UNLIKELY(location->polling))
        end_polling(location);
    const struct sw_frame *frame = sw_top_frame(location);
    if (SW_UNLIKELY(!frame))
        return;
    const struct sw_slot *slot = &location->timeline.slots.at[frame->slot];
    double network_ns = slot->is_network ? time_ns - SW_MIN(location->now_ns, time_ns) : 0;
    location->open_calls -= slot->is_call;
    if (SW_UNLIKELY(slot->is_overhead))
        sw_charge(location, frame->slot, fmin(time_ns, location->now_ns + (time_ns - frame->enter_ns)));
    else
        sw_charge(location, sw_own_slot(location, frame, SW_NONE, false), time_ns);
    location->stack.count--;
    if (SW_UNLIKELY(location->has_openmp))
        sw_openmp_leave(location, frame, time_ns);
    if (location->pending.count > frame->first_step || location->keeps_visits)
        sw_publish_call(location, &(struct sw_call){frame->enter_ns, time_ns, frame->slot, .is_visit = true},
                        frame->first_step);
    location->timeline.network_ns += network_ns;
}

static void begin_polls(struct sw_location *location, const struct sw_resolved *poll, double time_ns)
{
    if (location->polling)
        end_polling(location);
    sw_charge_caller(location, poll->slot, time_ns);
    location->poll_begin_ns = time_ns;
}

static void end_polls(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *poll,
                      double time_ns)
{
    struct sw_actor *actor = location->actor;
    double before_ns = location->now_ns;
    sw_charge(location, poll->slot, fmin(time_ns, before_ns + (double)shape->aux * actor->member->clock.scale));
    location->timeline.slots.at[poll->slot].visits += (double)shape->size;
    location->polling = true;
    location->poll_end_ns = time_ns;
    uint32_t ref = sw_transfer_from(actor, poll);
    actor->transfers.at[ref].aux = location->now_ns - before_ns;
    sw_add_step(location, SW_STEP_POLLS, ref, time_ns);
    sw_publish_call(location, &(struct sw_call){location->poll_begin_ns, time_ns, poll->slot},
                    location->pending.count - 1);
    location->timeline.network_ns += location->now_ns - before_ns;
}

/* Events of threads, teams and tasks, samples and counters. */
static void read_local(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                       double time_ns)
{
    if (shape->kind == SW_SAMPLE || shape->kind == SW_COUNTER) {
        sw_read_tally(location, shape, resolved->slot, time_ns);
        return;
    }
    if (location->polling)
        end_polling(location);
    const struct sw_frame *frame = location->open_calls ? NULL : sw_top_frame(location);
    if (shape->kind <= SW_TEAM_END) {
        sw_read_team(location, shape, time_ns);
    } else if (shape->kind == SW_TASK_SWITCH) {
        location->task = shape->size;
    } else if (shape->kind <= SW_THREAD_END) {
        if (frame && shape->kind == SW_THREAD_END)
            sw_charge(location, sw_own_slot(location, frame, SW_NONE, false), time_ns);
        double enter_ns = location->open_calls ? sw_top_frame(location)->piece_ns : time_ns;
        sw_note_life(location, shape->kind, shape->size,
                     sw_site_of(location, &(struct sw_call){enter_ns, time_ns, sw_current_slot(location)}, time_ns));
    } else {
        /* Another thread may have waited for this task, so the time before it must be known. */
        if (frame && shape->kind == SW_TASK_CREATE && shape->id)
            sw_charge_caller(location, resolved->slot, time_ns);
        sw_read_sync(location, shape, resolved, time_ns);
    }
}

static inline void operate(struct sw_location *location, const struct sw_shape *shape,
                           const struct sw_resolved *resolved, double time_ns)
{
    if (SW_UNLIKELY(resolved->kind >= SW_FORK && resolved->kind <= SW_COUNTER))
        read_local(location, shape, resolved, time_ns);
    else
        sw_read_operation(location, shape, resolved, time_ns);
    if (SW_LIKELY(location->open_calls))
        return;
    /* Outside any call, an operation counts as a call that takes no time. */
    size_t first = location->stack.count ? sw_top_frame(location)->first_step : 0;
    if (location->open_meeting == SW_NONE && location->pending.count > first)
        sw_publish_call(location,
                        &(struct sw_call){location->pending.at[first].time_ns, time_ns, sw_current_slot(location)},
                        first);
}

static void queue_raw(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                      double time_ns)
{
    if (!sw_kind_name(resolved->kind))
        return;
    bool has_path = shape->kind == SW_ENTER || shape->kind == SW_POLL_BEGIN || shape->kind == SW_POLL_END;
    struct sw_call call = {time_ns, time_ns, has_path ? resolved->slot : sw_current_slot(location), .is_raw = true};
    if (!has_path && location->stack.count)
        call.enter_ns = sw_top_frame(location)->enter_ns;
    double aux = (double)shape->aux * (shape->kind == SW_POLL_END ? location->actor->member->clock.scale : 1);
    *SW_PUSH(location->raws) = (struct sw_raw){sw_site_of(location, &call, time_ns),
                                               (double)shape->size,
                                               aux,
                                               shape->kind,
                                               shape->op,
                                               resolved->opens ? (int32_t)shape->id : 0,
                                               resolved->way == SW_WAY_ENTER ? -1 : (int32_t)resolved->comm,
                                               shape->peer,
                                               shape->tag};
    call.enter_ns = time_ns;
    *SW_PUSH(location->calls) = call;
}

/* After lost events, takes over the stack that the chunk begins with. The lost time belongs to no slot. */
static void resume(struct sw_location *location)
{
    const struct sw_chunk *chunk = &location->chunk;
    size_t kept = 0;
    while (kept < location->stack.count && kept < chunk->depth &&
           location->stack.at[kept].path == chunk->stack[kept].shape.id &&
           location->stack.at[kept].enter_ticks == chunk->stack[kept].time)
        kept++;
    while (location->stack.count > kept)
        leave(location, fmax(location->now_ns, sw_top_frame(location)->enter_ns));
    if (location->polling)
        end_polling(location);
    double time_ns = time_of(location, chunk->times[0]);
    sw_charge(location, SW_NONE, time_ns);
    location->poll_begin_ns = time_ns;
    for (const struct sw_event *open = chunk->stack + kept; open < chunk->stack + chunk->depth; open++) {
        uint32_t slot = sw_path_slot(location, open->shape.id);
        if (location->has_openmp && location->stack.count)
            sw_openmp_enter(location, slot, time_ns);
        push_frame(location, slot, open->shape.id, time_ns, open->time);
    }
    sw_drop_requests(location->actor);
    location->seats.count = 0;
    location->lost = false;
}

/* Regions that are still open end with the thread's last sign of life. */
static void finish(struct sw_location *location)
{
    double end_ns = location->lost ? location->now_ns : time_of(location, location->place->thread->last_time);
    location->actor->worker->counts.open_calls += location->open_calls > 0;
    if (++location->actor->finished_threads == location->actor->member->info->thread_count)
        location->actor->worker->replay->finished[location->actor->index] = true;
    while (location->stack.count)
        leave(location, fmax(end_ns, sw_top_frame(location)->enter_ns));
    if (location->pending.count)
        sw_publish_call(location, &(struct sw_call){location->pending.at[0].time_ns, end_ns, sw_current_slot(location)},
                        0);
    location->timeline.end_ns = end_ns;
    location->finished = true;
    sw_release_chunk(location);
}

/* When the next event happens, without loading its chunk. -INFINITY if only finish() is left to do. */
static double next_time(struct sw_location *location)
{
    const struct sw_thread *thread = location->place->thread;
    if (location->position < location->chunk.count)
        return time_of(location, location->chunk.times[location->position]);
    if (location->shelf.left)
        return time_of(location, location->shelf.next_time);
    if (location->next_chunk < thread->chunk_count)
        return time_of(location, thread->chunks[location->next_chunk].first_time);
    return location->finished || location->growing ? INFINITY : -INFINITY;
}

/* Whether the thread is in plain code, with nothing left to settle. */
static inline bool is_at_ease(const struct sw_location *location)
{
    return location->stack.count && !location->open_calls && !location->polling && !location->has_openmp &&
           !location->tallies.open.count && location->open_meeting == SW_NONE &&
           location->pending.count == sw_top_frame(location)->first_step;
}

/* False if it stopped before the chunk's end. */
static bool read_chunk(struct sw_location *location, double frontier_ns, size_t *spare)
{
    const struct sw_chunk chunk = location->chunk;
    const bool raw = sw_wanted(location->actor->worker, SW_ON_event);
    const bool jumps = location->place->jumps.count;
    const struct sw_clock clock = location->actor->member->clock;
    const bool plain = !raw && !jumps && !clock.clip;
    for (size_t i = location->position; i < chunk.count; location->position = ++i) {
        if (location->resolved.at[chunk.codes[i]].way == SW_WAY_ENTER && plain && is_at_ease(location)) {
            sw_read_quickly(location, frontier_ns);
            if ((i = location->position) == chunk.count)
                break;
        }
        double time_ns = SW_UNLIKELY(jumps) ? time_of(location, chunk.times[i]) : sw_clock_ns(&clock, chunk.times[i]);
        if (SW_UNLIKELY(time_ns >= frontier_ns) && (!location->open_calls || !(*spare)--))
            return false;
        const struct sw_shape *shape = &chunk.shapes[chunk.codes[i]];
        const struct sw_resolved *resolved = &location->resolved.at[chunk.codes[i]];
        if (SW_UNLIKELY(raw))
            queue_raw(location, shape, resolved, time_ns);
        if (resolved->kind == SW_ENTER)
            enter(location, resolved, time_ns, chunk.times[i]);
        else if (resolved->kind == SW_LEAVE)
            leave(location, time_ns);
        else if (resolved->kind == SW_POLL_BEGIN)
            begin_polls(location, resolved, time_ns);
        else if (resolved->kind == SW_POLL_END)
            end_polls(location, shape, resolved, time_ns);
        else
            operate(location, shape, resolved, time_ns);
    }
    return true;
}

static void read_location(struct sw_location *location, double frontier_ns)
{
    size_t spare = MOST_EVENTS_PAST_FRONTIER;
    while (!location->finished && read_chunk(location, frontier_ns, &spare)) {
        if (!location->open_calls && next_time(location) >= frontier_ns)
            return;
        bool loaded = sw_next_chunk(location);
        if (!loaded && location->growing)
            return;
        if (!loaded)
            finish(location);
        else if (location->lost)
            resume(location);
    }
}

struct turn {
    double time_ns;
    struct sw_location *location;
};

static bool comes_first(const struct turn *a, const struct turn *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->location < b->location;
}

static void sift_down(struct turn *heap, size_t count, size_t i)
{
    struct turn moved = heap[i];
    for (size_t child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &moved))
            break;
        heap[i] = heap[child];
    }
    heap[i] = moved;
}

/* Threads share their process's channels and requests, so their calls are read in the order they began. */
static void read_interleaved(struct sw_location *const *locations, size_t count, double frontier_ns)
{
    SW_AUTOFREE struct turn *heap = sw_calloc(count, sizeof *heap);
    for (size_t i = count; i-- > 0;) {
        heap[i] = (struct turn){next_time(locations[i]), locations[i]};
        sift_down(heap, count, i);
    }
    while (heap[0].time_ns < frontier_ns) {
        double second_ns = fmin(heap[1].time_ns, heap[count > 2 ? 2 : 1].time_ns);
        read_location(heap[0].location, fmin(nextafter(second_ns, INFINITY), frontier_ns));
        heap[0].time_ns = next_time(heap[0].location);
        sift_down(heap, count, 0);
    }
}

void sw_read_actor(struct sw_actor *actor, double frontier_ns)
{
    actor->vacancy = 0;
    if (actor->member->info->communicating_threads > 1)
        read_interleaved(actor->threads.at, actor->threads.count, frontier_ns);
    else
        SW_EACH (thread, actor->threads)
            read_location(*thread, frontier_ns);
    if (actor->lives.notes.count)
        sw_follow_lives(actor, frontier_ns);
}

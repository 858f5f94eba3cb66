/* Where a thread stands at its last event. */
#include "hang/scene.h"

/* The collector ends a run of polls after a second, so a thread that still polls has a later one than this. */
#define POLL_SILENCE_NS 2.5e9
/* A thread that spends less of its time inside polls, and does not sleep, works in between. */
#define LEAST_POLL_SHARE 0.05

enum { MOST_SLEEPS_BETWEEN_POLLS = 4 };

bool sw_scene_load(struct sw_scene *scene, uint32_t location, size_t age)
{
    const struct sw_place *place = &scene->roster->locations.at[location];
    if (age >= SW_MIN(place->thread->chunk_count, scene->most_chunks))
        return false;
    const struct sw_chunk_info *info = &place->thread->chunks[place->thread->chunk_count - 1 - age];
    if (age > 0 && info[1].after_loss)
        return false;
    struct sw_error *error =
        sw_decoder_read(scene->decoder, scene->roster->members.at[place->member].process, info, &scene->chunk);
    sw_error_free(error); /* the replay reports it */
    return !error;
}

static struct sw_event event_at(const struct sw_chunk *chunk, size_t index)
{
    return (struct sw_event){chunk->times[index], chunk->shapes[chunk->codes[index]]};
}

static const struct sw_member *member_at(const struct sw_scene *scene, uint32_t location)
{
    return &scene->roster->members.at[scene->roster->locations.at[location].member];
}

static uint32_t node_of(const struct sw_scene *scene, uint32_t location, uint32_t path)
{
    return sw_calltree_node(scene->tree, scene->roster->locations.at[location].member, path);
}

/* Of the scene's chunk, which is the last. False if no region is open after it. */
static bool find_innermost(const struct sw_chunk *chunk, struct sw_event *entry)
{
    size_t left = 0;
    for (size_t i = chunk->count; i-- > 0;) {
        *entry = event_at(chunk, i);
        left += entry->shape.kind == SW_LEAVE;
        if (entry->shape.kind == SW_ENTER && left-- == 0)
            return true;
    }
    if (left < chunk->depth)
        *entry = chunk->stack[chunk->depth - 1 - left];
    return left < chunk->depth;
}

/* Likewise. */
static void find_requests(struct sw_scene *scene, uint32_t location)
{
    const struct sw_chunk *chunk = &scene->chunk;
    const struct sw_thread *thread = scene->roster->locations.at[location].thread;
    struct sw_standing *standing = &scene->standings[location];
    struct sw_map later = {0}; /* the requests that a later event starts or ends */
    for (size_t i = chunk->count + chunk->request_count; i-- > 0;) {
        struct sw_event event =
            i < chunk->request_count ? chunk->requests[i] : event_at(chunk, i - chunk->request_count);
        bool starts = sw_starts_request(&event.shape);
        if ((!starts && !sw_ends_request(&event.shape)) || sw_map_put(&later, event.shape.id, 0)->value++ || !starts)
            continue;
        if (!sw_process_outcome(member_at(scene, location)->process, &thread->chunks[thread->chunk_count - 1],
                                event.shape.id, event.time, &(struct sw_shape){0})) /* by another thread */
            *SW_PUSH(standing->operations) = event;
    }
    sw_map_release(&later);
}

static bool can_block(const struct sw_cube_region *region)
{
    if (region->paradigm == SW_PARADIGM_OPENMP)
        return region->role == SW_ROLE_BARRIER || region->role == SW_ROLE_IMPLICIT_BARRIER ||
               region->role == SW_ROLE_CRITICAL || region->role == SW_ROLE_ORDERED ||
               region->role == SW_ROLE_TASKWAIT || region->role == SW_ROLE_LOCK;
    return region->paradigm != SW_PARADIGM_USER && region->paradigm != SW_PARADIGM_MEASUREMENT;
}

/* Goes back to where the wait began: the call's entry, or the end of what last ran inside it. */
static void read_call(struct sw_scene *scene, uint32_t location)
{
    struct sw_standing *standing = &scene->standings[location];
    uint64_t since = standing->entry.time;
    bool found = false;
    standing->stance = SW_STANCE_BLOCKED;
    for (size_t age = 0; !found && (!age || sw_scene_load(scene, location, age)); age++)
        for (size_t i = scene->chunk.count; !found && i-- > 0;) {
            struct sw_event event = event_at(&scene->chunk, i);
            unsigned kind = event.shape.kind;
            found = kind == SW_ENTER || kind == SW_LEAVE;
            since = found ? event.time : since;
            if (!event.shape.id && (kind == SW_SEND || kind == SW_COLL_BEGIN))
                *SW_PUSH(standing->operations) = event;
            else if (kind == SW_RECV || kind == SW_COLL_END || kind == SW_LOCK_ACQUIRE || kind == SW_AWAIT)
                standing->stance = SW_STANCE_RUNNING; /* only its exit is missing */
        }
    standing->since_ns = sw_clock_ns(&member_at(scene, location)->clock, since);
}

/* What a thread that is in no call did last. */
struct tail {
    uint32_t poll_node, call_node;
    uint64_t first_poll, last_poll, last_end;
    double inside; /* ticks */
    unsigned sleeps;
    bool is_in_call, has_slept, has_worked;
};

/* Takes the events backwards, and is false once earlier ones do not matter. */
static bool extend_tail(const struct sw_scene *scene, uint32_t location, const struct sw_event *event,
                        struct tail *tail)
{
    unsigned kind = event->shape.kind;
    if ((kind == SW_POLL_BEGIN || kind == SW_POLL_END) && !tail->has_worked) {
        if (tail->poll_node == SW_NONE) {
            tail->poll_node = node_of(scene, location, event->shape.id);
            tail->last_poll = event->time;
        }
        tail->first_poll = event->time;
        tail->last_end = kind == SW_POLL_END ? SW_MAX(tail->last_end, event->time) : tail->last_end;
        tail->inside += (double)event->shape.aux;
        tail->has_slept |= tail->sleeps > 0;
        tail->sleeps = 0;
    } else if (kind == SW_ENTER) {
        uint32_t node = node_of(scene, location, event->shape.id);
        const struct sw_cube_region *region = sw_scene_region(scene, node);
        if (tail->call_node == SW_NONE && region->role != SW_ROLE_ARTIFICIAL)
            tail->call_node = node;
        tail->is_in_call = false;
        tail->sleeps += region->role == SW_ROLE_SLEEP;
        return region->role == SW_ROLE_SLEEP ? tail->sleeps <= MOST_SLEEPS_BETWEEN_POLLS
                                             : region->paradigm == SW_PARADIGM_MEASUREMENT;
    } else if (kind != SW_SAMPLE && kind != SW_COUNTER) {
        tail->has_worked |= kind != SW_LEAVE || tail->is_in_call;
        tail->is_in_call = true;
    }
    return true;
}

static void read_tail(struct sw_scene *scene, uint32_t location)
{
    struct sw_standing *standing = &scene->standings[location];
    const struct sw_clock *clock = &member_at(scene, location)->clock;
    struct tail tail = {SW_NONE, SW_NONE};
    bool goes_on = true;
    for (size_t age = 0; goes_on && (!age || sw_scene_load(scene, location, age)); age++)
        for (size_t i = scene->chunk.count; goes_on && i-- > 0;) {
            struct sw_event event = event_at(&scene->chunk, i);
            goes_on = extend_tail(scene, location, &event, &tail);
        }
    standing->stance = SW_STANCE_RUNNING;
    standing->is_inside = sw_scene_region(scene, standing->node)->role == SW_ROLE_SLEEP;
    standing->node = standing->is_inside || tail.poll_node == SW_NONE ? tail.call_node : tail.poll_node;
    bool is_busy = !tail.has_slept && tail.last_end > tail.first_poll &&
                   tail.inside < LEAST_POLL_SHARE * (double)(tail.last_end - tail.first_poll);
    if (tail.poll_node == SW_NONE || is_busy ||
        standing->seen_ns - sw_clock_ns(clock, tail.last_poll) > POLL_SILENCE_NS)
        return;
    standing->stance = SW_STANCE_POLLING;
    standing->node = tail.poll_node;
    standing->since_ns = sw_clock_ns(clock, tail.first_poll);
}

void sw_read_standing(struct sw_scene *scene, uint32_t location)
{
    const struct sw_member *member = member_at(scene, location);
    struct sw_standing *standing = &scene->standings[location];
    *standing = (struct sw_standing){.node = SW_NONE, .set = SW_NONE, .tag = SW_ANY, .partner = SW_NONE};
    standing->seen_ns = sw_clock_ns(&member->clock, scene->roster->locations.at[location].thread->last_time);
    if (member->info->complete)
        return;
    /* A process whose recording has stopped goes on unseen, so its last call says nothing. */
    if (*sw_process_fact(member->process, "stopped") || !sw_scene_load(scene, location, 0)) {
        standing->stance = SW_STANCE_RUNNING;
        return;
    }
    if (!find_innermost(&scene->chunk, &standing->entry))
        return; /* which is also how an OpenMP worker rests */
    find_requests(scene, location);
    standing->node = node_of(scene, location, standing->entry.shape.id);
    standing->is_inside = true;
    const struct sw_cube_region *region = sw_scene_region(scene, standing->node);
    if (strcmp(region->name, "MPI_Abort") == 0)
        standing->stance = SW_STANCE_ABORTING;
    else
        (can_block(region) ? read_call : read_tail)(scene, location);
}

bool sw_kept_lock(struct sw_scene *scene, uint32_t location, uint64_t lock, uint64_t since)
{
    const struct sw_thread *thread = scene->roster->locations.at[location].thread;
    for (size_t age = 0; sw_scene_load(scene, location, age); age++) {
        for (size_t i = scene->chunk.count; i-- > 0;) {
            struct sw_event event = event_at(&scene->chunk, i);
            if (event.time < since)
                return true;
            if (event.shape.kind == SW_LOCK_RELEASE && event.shape.size == lock)
                return false;
        }
        if (age + 1 == thread->chunk_count)
            return true;
    }
    return false;
}

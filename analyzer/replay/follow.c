/* A finished trace lets the replay read each call to its end, and tells how each request will end. A growing one does
 * not, so this file makes up for it: a call that is still open announces its sends and its arrival, and whoever may yet
 * hear from such a call is held back. */
#include "replay/follow.h"

#include "replay/charge.h"
#include "util/search.h"

/* Calls are given up after at most HELD_ROUNDS full rounds, also before their patience is used up. */
enum { ROUND_EVENTS = 1 << 16, ROUND_EVENTS_A_LOCATION = 256, HELD_ROUNDS = 4 * SW_HOLD_ROUNDS, HALVINGS = 40 };

struct sw_follower {
    struct sw_replay *replay;
    size_t actors, locations;
    double frontier_ns;
    double events;               /* since the last full round */
    double ends_ns[HELD_ROUNDS]; /* of the last full rounds */
    size_t full_rounds;
};

#define EACH_LOCATION(location, follower)                                                                              \
    for (struct sw_location *location = (follower)->replay->locations;                                                 \
         location < (follower)->replay->locations + (follower)->locations; location++)

struct sw_follower *sw_follower_new(const struct sw_roster *roster, struct sw_calltree *tree,
                                    const struct sw_cube *cube, const struct sw_sink *sink)
{
    struct sw_follower *follower = SW_NEW(struct sw_follower);
    follower->replay = sw_replay_new(roster, tree, cube, &(struct sw_replay_opts){.workers = 1});
    follower->replay->sink = *sink;
    follower->replay->workers[0].wanted = sink->wanted;
    return follower;
}

void sw_follower_free(struct sw_follower *follower)
{
    if (follower)
        sw_replay_free(follower->replay);
    free(follower);
}

struct sw_replay *sw_follower_replay(const struct sw_follower *follower) { return follower->replay; }

bool sw_follower_has_lost_events(const struct sw_follower *follower)
{
    const struct sw_replay_counts *counts = &follower->replay->workers[0].counts;
    return counts->damaged_chunks || counts->lost_events;
}

static void add_actors(struct sw_follower *follower)
{
    struct sw_replay *replay = follower->replay;
    size_t count = replay->roster->members.count;
    replay->actors = sw_realloc(replay->actors, count, sizeof *replay->actors);
    replay->finished = sw_realloc(replay->finished, count, sizeof *replay->finished);
    replay->silent = sw_realloc(replay->silent, count, sizeof *replay->silent);
    replay->owners = sw_realloc(replay->owners, count, sizeof *replay->owners);
    for (size_t i = follower->actors; i < count; i++) {
        replay->actors[i] = (struct sw_actor){.worker = replay->workers, .index = (uint32_t)i};
        replay->finished[i] = replay->silent[i] = false;
        replay->owners[i] = 0;
    }
    follower->actors = replay->workers[0].end_actor = count;
    for (size_t i = 0; i < count; i++) {
        replay->actors[i].member = &replay->roster->members.at[i];
        replay->actors[i].threads.count = 0;
    }
}

void sw_follower_grow(struct sw_follower *follower, bool skip)
{
    struct sw_replay *replay = follower->replay;
    size_t count = replay->roster->locations.count;
    add_actors(follower);
    replay->locations = sw_realloc(replay->locations, count, sizeof *replay->locations);
    for (; follower->locations < count; follower->locations++) {
        struct sw_location *location = &replay->locations[follower->locations];
        *location = sw_new_location(replay, follower->locations);
        location->growing = location->keeps_segments = true;
        location->keeps_visits = replay->sink.wanted >> SW_ON_call & 1;
        location->next_chunk = skip ? location->place->thread->chunk_count - 1 : 0;
        location->lost = location->next_chunk > 0;
    }
    EACH_LOCATION(location, follower)
    {
        location->place = &replay->roster->locations.at[location->index];
        location->actor = &replay->actors[location->place->member];
        *SW_PUSH(location->actor->threads) = location;
    }
}

void sw_follower_know(struct sw_follower *follower, uint32_t member, double known_ns, bool ended)
{
    struct sw_actor *actor = &follower->replay->actors[member];
    actor->known_ns = ended ? INFINITY : known_ns;
    SW_EACH (thread, actor->threads)
        (*thread)->growing = !ended;
}

/* About how many events are still to be read before the time; it stops counting at `most`. */
static double events_before(const struct sw_follower *follower, double until_ns, double most)
{
    double events = 0;
    EACH_LOCATION(location, follower)
    {
        const struct sw_thread *thread = location->place->thread;
        const struct sw_clock *clock = &location->actor->member->clock;
        bool begun = location->position < location->chunk.count;
        for (size_t i = location->next_chunk - begun; i < thread->chunk_count && events <= most; i++, begun = false) {
            const struct sw_chunk_info *chunk = &thread->chunks[i];
            double begin = sw_clock_ns(clock, begun ? location->chunk.times[location->position] : chunk->first_time);
            if (begin >= until_ns)
                break;
            double share = (until_ns - begin) / (sw_clock_ns(clock, chunk->last_time) + 1 - begin);
            events += fmin(share, 1) * (double)(chunk->count - (begun ? location->position : 0));
        }
    }
    return events;
}

static double choose_frontier(struct sw_follower *follower, double until_ns)
{
    double most = (double)SW_MAX(ROUND_EVENTS, ROUND_EVENTS_A_LOCATION * follower->actors);
    /* A process that was silent has events before the frontier, which no shorter round would spare. */
    double overdue = events_before(follower, follower->frontier_ns, INFINITY);
    double events = events_before(follower, until_ns, overdue + most);
    for (int i = 0; i < HALVINGS && events > overdue + most && until_ns - follower->frontier_ns > 2; i++) {
        until_ns = floor((follower->frontier_ns + until_ns) / 2);
        events = events_before(follower, until_ns, overdue + most);
    }
    if ((follower->events += events) >= most) {
        follower->ends_ns[follower->full_rounds++ % HELD_ROUNDS] = until_ns;
        follower->events = 0;
    }
    return until_ns;
}

/* The frame of the call that the location has not been read to the end of, or NULL. */
static const struct sw_frame *open_call(const struct sw_location *location)
{
    const struct sw_frame *frame = location->open_calls ? sw_top_frame(location) : NULL;
    return frame && location->timeline.slots.at[frame->slot].is_call ? frame : NULL;
}

/* A call asks for signals when it ends, and they last for one round. From when must they be kept for this location? */
static double first_question_ns(const struct sw_location *location, const struct sw_frame *frame)
{
    for (size_t i = frame->first_step; i < location->pending.count; i++) {
        unsigned kind = location->pending.at[i].kind;
        if (kind == SW_STEP_ACCESS || (kind >= SW_STEP_LOCK && kind <= SW_STEP_AWAIT))
            return frame->enter_ns;
    }
    return INFINITY;
}

/* Whether the process may turn out to have posted a receive during the call. */
static bool may_have_posted(const struct sw_actor *actor, const struct sw_call *call, double frontier_ns)
{
    bool may = actor->known_ns < call->leave_ns && frontier_ns - actor->known_ns < SW_PATIENCE_NS;
    SW_EACH (undecided, actor->undecided)
        may |= call->enter_ns < undecided->site.enter_ns && undecided->site.enter_ns < call->leave_ns;
    SW_EACH (thread, actor->threads) {
        const struct sw_frame *frame = open_call(*thread);
        may |= frame && call->enter_ns < frame->enter_ns && frame->enter_ns < call->leave_ns &&
               (*thread)->timeline.slots.at[frame->slot].role == SW_ROLE_POINT2POINT;
    }
    return may;
}

/* A send that ended before this time and has no answer had no receive during its call. */
static double sure_until_ns(const struct sw_location *location, double frontier_ns, double horizon_ns)
{
    const struct sw_actor *actors = location->actor->worker->replay->actors;
    size_t next = 0;
    SW_EACH (call, location->calls)
        for (size_t end = next + call->steps; next < end; next++) {
            const struct sw_step *step = &location->steps.at[next];
            if (step->kind != SW_STEP_SEND_DONE || call->leave_ns < horizon_ns)
                continue;
            const struct sw_transfer *send = &location->actor->transfers.at[step->ref];
            if (!send->answered && may_have_posted(&actors[send->member], call, frontier_ns))
                return fmin(call->leave_ns, frontier_ns);
        }
    return frontier_ns;
}

static void keep_later_segments(struct sw_timeline *timeline, double frontier_ns)
{
    SW_SHIFT(timeline->segments,
             SW_FIRST(i, 0, timeline->segments.count, timeline->segments.at[i].end_ns > frontier_ns));
    timeline->handovers.count = timeline->dependencies.count = timeline->sends.count = 0;
}

static struct sw_error *take_error(struct sw_worker *worker)
{
    struct sw_error *error = worker->error;
    worker->error = NULL;
    return error;
}

static struct sw_error *run_round(struct sw_follower *follower, double frontier_ns, double horizon_ns)
{
    struct sw_replay *replay = follower->replay;
    double signals_ns = frontier_ns;
    for (size_t i = 0; i < follower->actors; i++)
        sw_read_actor(&replay->actors[i], frontier_ns);
    EACH_LOCATION(location, follower)
    {
        const struct sw_frame *frame = open_call(location);
        if (frame) {
            sw_announce_call(location, frame, fmax(frontier_ns, location->now_ns));
            signals_ns = fmin(signals_ns, fmax(first_question_ns(location, frame), frontier_ns - SW_PATIENCE_NS));
        }
    }
    sw_take_mail(replay->workers, signals_ns, horizon_ns);
    sw_take_answers(replay->workers);
    for (size_t i = 0; i < follower->actors; i++) {
        replay->silent[i] = replay->finished[i];
        sw_mark_overtaking_sends(&replay->actors[i]);
    }
    EACH_LOCATION(location, follower)
    {
        sw_deliver_calls(location, sure_until_ns(location, frontier_ns, horizon_ns), horizon_ns);
        keep_later_segments(&location->timeline, frontier_ns);
    }
    sw_name_gaps(replay);
    follower->frontier_ns = frontier_ns;
    return take_error(replay->workers);
}

struct sw_error *sw_follower_advance(struct sw_follower *follower, double until_ns, double edge_ns, double *reached_ns)
{
    double frontier_ns = *reached_ns = choose_frontier(follower, fmax(until_ns, follower->frontier_ns));
    double horizon_ns = edge_ns - frontier_ns < SW_PATIENCE_NS ? frontier_ns - SW_PATIENCE_NS : -INFINITY;
    if (follower->full_rounds >= HELD_ROUNDS)
        horizon_ns = fmax(horizon_ns, follower->ends_ns[follower->full_rounds % HELD_ROUNDS]);
    return run_round(follower, frontier_ns, horizon_ns);
}

struct sw_error *sw_follower_finish(struct sw_follower *follower)
{
    SW_TRY(run_round(follower, INFINITY, INFINITY));
    sw_refine_slots(follower->replay);
    EACH_LOCATION(location, follower)
    sw_deliver_profile(location);
    return take_error(follower->replay->workers);
}

size_t sw_follower_shed(struct sw_follower *follower, size_t index, size_t kept, uint64_t *needed_ticks)
{
    struct sw_location *location = &follower->replay->locations[index];
    const struct sw_thread *thread = location->place->thread;
    size_t first_needed = location->next_chunk - (location->position < location->chunk.count);
    if (first_needed < thread->chunk_count)
        *needed_ticks = SW_MIN(*needed_ticks, thread->chunks[first_needed].first_time);
    size_t done = location->next_chunk > kept ? location->next_chunk - kept : 0;
    if (done < thread->chunk_count / 2) /* moving the others would cost more than it gains */
        return 0;
    location->next_chunk -= done;
    return done;
}

static bool is_cpu_time(const struct sw_location *location, uint32_t id)
{
    const struct sw_counter_def *counter = sw_process_def(location->actor->member->process, SW_DEF_COUNTER, id);
    return strcmp(counter->name, "user_time") == 0 || strcmp(counter->name, "system_time") == 0;
}

static struct sw_interim part_at(const struct sw_location *location, uint32_t slot, double wall_ns)
{
    const struct sw_slot *at = &location->timeline.slots.at[slot];
    return (struct sw_interim){at->node, at->phase, .wall_ns = wall_ns};
}

/* `split`: the slots' times have been split by their samples already. */
static void take_tally(const struct sw_location *location, const struct sw_tally *tally, uint32_t slot, bool split,
                       sw_interim_fn *take, void *context)
{
    struct sw_interim whole = part_at(location, slot, -tally->sum);
    struct sw_interim part = {tally->spot ? location->tallies.spots.at[tally->spot - 1].node : whole.node};
    if (tally->what < SW_TALLY_COUNTERS && whole.phase == SW_PHASE_BODY && !split) {
        part.wall_ns = tally->sum;
        part.samples = tally->what == SW_TALLY_ON_CPU ? tally->count : 0;
        take(context, &whole);
        take(context, &part);
    } else if (tally->what >= SW_TALLY_COUNTERS && is_cpu_time(location, tally->what - SW_TALLY_COUNTERS)) {
        part.cpu_ns = tally->sum;
        take(context, &part);
    }
}

void sw_follower_interim(struct sw_follower *follower, size_t index, sw_interim_fn *take, void *context)
{
    const struct sw_location *location = &follower->replay->locations[index];
    const struct sw_timeline *timeline = &location->timeline;
    for (uint32_t slot = 0; slot < timeline->slots.count; slot++) {
        struct sw_interim part = part_at(location, slot, timeline->slots.at[slot].time_ns);
        part.visits = timeline->slots.at[slot].visits;
        take(context, &part);
    }
    /* A call is read to its end, which may lie after the frontier. */
    double from_ns = follower->frontier_ns;
    SW_EACH (segment, timeline->segments) {
        if (segment->slot != SW_NONE) {
            struct sw_interim ahead = part_at(location, segment->slot, from_ns - segment->end_ns);
            take(context, &ahead);
        }
        from_ns = segment->end_ns;
    }
    SW_EACH (tally, location->tallies.settled)
        take_tally(location, tally, tally->slot, follower->frontier_ns == INFINITY, take, context);
    const struct sw_frame *frame = sw_top_frame(location);
    if (!frame)
        return;
    SW_EACH (tally, location->tallies.open)
        take_tally(location, tally, frame->slot, false, take, context);
    /* How a run of polls divides its time is told at its end, within a second. */
    bool in_polls = location->poll_begin_ns == location->now_ns && location->poll_begin_ns > location->poll_end_ns;
    double open_ns = fmin(follower->frontier_ns, location->actor->known_ns) - location->now_ns;
    struct sw_interim open = part_at(location, frame->slot, open_ns);
    if (open_ns > 0 && !in_polls)
        take(context, &open);
}

/* The forward pass: gives each location its turns, its own waits and those that it caused, in the order in which their
 * causes happened. */
#include <math.h>

#include "causes/state.h"

struct sw_causes *sw_causes_new(struct sw_replay *replay, const struct sw_wait_kind *kinds, size_t metrics)
{
    struct sw_office *office = sw_replay_office(replay);
    const struct sw_roster *roster = sw_replay_roster(replay);
    struct sw_causes *causes = SW_NEW(struct sw_causes);
    *causes = (struct sw_causes){replay,
                                 roster,
                                 sw_replay_cube(replay),
                                 sw_replay_crew(replay),
                                 kinds,
                                 SW_NONE,
                                 sw_calloc(roster->locations.count, sizeof(struct sw_follower)),
                                 sw_calloc_aligned(sw_office_workers(office), sizeof(struct sw_sleuth)),
                                 sw_office_workers(office),
                                 SW_SPILL_FILE};
    for (uint32_t metric = 0; metric < metrics; metric++)
        causes->idle_metric = kinds[metric].idle ? metric : causes->idle_metric;
    unsigned dues = sw_office_open_port(office, sizeof(struct sw_due), SW_END_OF_ROUND);
    unsigned sides = sw_office_open_port(office, sizeof(struct sw_side), SW_MID_ROUND);
    unsigned activities = sw_office_open_port(office, sizeof(struct sw_activity), SW_MID_ROUND);
    unsigned splits = sw_office_open_port(office, sizeof(struct sw_split), SW_END_OF_ROUND);
    for (unsigned w = 0; w < causes->workers; w++)
        if (sw_office_has(office, w))
            causes->sleuths[w] = (struct sw_sleuth){causes,
                                                    {0},
                                                    sw_office_port(office, w, dues),
                                                    sw_office_port(office, w, sides),
                                                    sw_office_port(office, w, activities),
                                                    sw_office_port(office, w, splits),
                                                    .settled_ns = -INFINITY,
                                                    .forgotten_ns = -INFINITY,
                                                    .followed_ns = -INFINITY,
                                                    .spill.file = &causes->file};
    for (uint32_t i = 0; i < roster->locations.count; i++) {
        if (!sw_replay_has(replay, i))
            continue;
        struct sw_sleuth *sleuth = &causes->sleuths[sw_replay_owner(replay, i)];
        sw_track_init(&causes->followers[i].track, sw_replay_timeline(replay, i), &sleuth->slate);
        *SW_PUSH(sleuth->locations) = i;
    }
    return causes;
}

void sw_causes_cover(struct sw_causes *causes, sw_cover_fn *covers, const void *context)
{
    causes->covers = covers;
    causes->cover_context = context;
}

void sw_causes_follow_path(struct sw_causes *causes, sw_path_fn *take, void *context)
{
    causes->take_path = take;
    causes->path_context = context;
}

static double due_ns(const struct sw_wait *wait)
{
    double cause_ns =
        wait->cause.location < 0 ? wait->call.enter_ns : SW_MAX(wait->cause.enter_ns, wait->call.enter_ns);
    return SW_MIN(cause_ns, wait->call.leave_ns);
}

void sw_causes_add(struct sw_causes *causes, unsigned worker, const struct sw_wait *waits, size_t count)
{
    struct sw_sleuth *sleuth = &causes->sleuths[worker];
    const struct sw_place *places = causes->roster->locations.at;
    for (const struct sw_wait *given = waits; given < waits + count; given++) {
        struct sw_due *due = SW_PUSH(sleuth->pending);
        struct sw_wait *wait = &due->wait;
        *wait = *given;
        /* A pattern may have changed the records that it passed. And what the cause did is forgotten if the call
         * lasted, and was held, for many rounds after it. */
        if ((uint32_t)wait->cause.location >= causes->roster->locations.count ||
            wait->cause.location == wait->call.location || wait->cause.leave_ns < sleuth->forgotten_ns)
            wait->cause.location = -1;
        if ((uint32_t)wait->comm >= causes->roster->comms.count && wait->comm != SW_WHOLE_TEAM)
            wait->comm = -1;
        const struct sw_slot *slot = &causes->followers[wait->call.location].track.timeline->slots.at[wait->call.path];
        bool same_process =
            wait->cause.location >= 0 && places[wait->call.location].member == places[wait->cause.location].member;
        due->time_ns = due_ns(wait);
        due->level = same_process ? sw_team_level(slot) : 0;
        /* Other waits may lie inside a region that is no call. */
        due->aside = causes->kinds[wait->metric].aside || !slot->is_call;
    }
}

static void add_turning_points(struct sw_sleuth *sleuth, struct sw_follower *follower)
{
    struct sw_timeline *timeline = follower->track.timeline;
    if (!follower->ending && timeline->finalize.location >= 0) {
        follower->ending = true;
        *SW_PUSH(sleuth->pending) = (struct sw_due){{timeline->finalize, .cause.location = -1, .metric = SW_FINALIZE},
                                                    timeline->finalize.enter_ns};
    }
    SW_EACH (handover, timeline->handovers)
        if (handover->kind != SW_HANDOVER_START)
            *SW_PUSH(sleuth->pending) =
                (struct sw_due){{handover->site, .cause.location = -1, .metric = SW_HANDOVER - (int32_t)handover->kind},
                                handover->site.enter_ns};
        else if (handover->from.location != handover->site.location)
            *SW_PUSH(sleuth->pending) = (struct sw_due){
                {handover->site, handover->from, .metric = SW_HANDOVER - SW_HANDOVER_START}, handover->from.enter_ns};
    timeline->handovers.count = 0;
}

struct sw_error *sw_causes_post(struct sw_causes *causes, unsigned worker, double settled_ns)
{
    struct sw_sleuth *sleuth = &causes->sleuths[worker];
    SW_EACH (location, sleuth->locations)
        add_turning_points(sleuth, &causes->followers[*location]);
    size_t kept = 0;
    sleuth->due.count = 0;
    SW_EACH (due, sleuth->pending) {
        if (due->time_ns >= settled_ns) {
            sleuth->pending.at[kept++] = *due;
            continue;
        }
        if (due->wait.cause.location >= 0) {
            unsigned to = sw_replay_owner(causes->replay, (uint32_t)due->wait.cause.location);
            due->ticket = (uint32_t)sleuth->dues->out[to].count;
            *SW_POST(sleuth->dues, to, struct sw_due) = *due;
        }
        *SW_PUSH(sleuth->due) = *due;
    }
    sleuth->pending.count = kept;
    sleuth->followed_ns = sleuth->settled_ns;
    sleuth->settled_ns = settled_ns;
    return sw_join_sides(sleuth);
}

/* With a coarse clock, a wait and one that it caused can be due at one time. */
static inline bool is_before(const struct sw_turn *x, const struct sw_turn *y)
{
    if (x->time_ns != y->time_ns)
        return x->time_ns < y->time_ns;
    if (x->enter_ns != y->enter_ns)
        return x->enter_ns < y->enter_ns;
    const struct sw_site *a = &x->due->wait.call, *b = &y->due->wait.call;
    return a->enter_ns != b->enter_ns ? a->enter_ns < b->enter_ns : a->location < b->location;
}

static size_t end_of_run(const struct sw_turn *turns, size_t first, size_t count)
{
    size_t end = SW_MIN(first + 1, count);
    while (end < count && !is_before(&turns[end], &turns[end - 1]))
        end++;
    return end;
}

/* Merges the runs that are in order already. Equal turns are one waiter's, and keep that one's order. */
static const struct sw_turn *sort(struct sw_turn *turns, struct sw_turn *spare, size_t count)
{
    for (size_t middle; (middle = end_of_run(turns, 0, count)) < count;) {
        for (size_t first = 0, end; first < count; first = end, middle = end_of_run(turns, first, count)) {
            end = end_of_run(turns, middle, count);
            for (size_t left = first, right = middle, to = first; to < end; to++)
                spare[to] =
                    turns[left == middle || (right < end && is_before(&turns[right], &turns[left])) ? right++ : left++];
        }
        struct sw_turn *merged = spare;
        spare = turns;
        turns = merged;
    }
    return turns;
}

/* MPI_Init synchronises everyone, and the critical path includes all of it. */
static void note_init(struct sw_follower *follower)
{
    struct sw_track *track = &follower->track;
    const struct sw_site *init = &track->timeline->init;
    if (!follower->started && init->location >= 0) {
        follower->started = true;
        sw_track_advance(track, init->enter_ns);
        sw_track_mark(track, init, init->leave_ns - init->time_ns, &track->start);
        sw_track_drop_stretch(track);
    }
}

static void follow(struct sw_sleuth *sleuth, uint32_t location)
{
    struct sw_follower *follower = &sleuth->causes->followers[location];
    struct sw_page *page = &sleuth->page;
    size_t first = page->halves.count, count = follower->turns.count;
    note_init(follower);
    SW_RESERVE(sleuth->turns, count);
    const struct sw_turn *turns = sort(follower->turns.at, sleuth->turns.at, count);
    for (size_t i = 0; i < count; i++)
        sw_link_turn(sleuth, location, &turns[i]);
    follower->turns.count = 0;
    if (sleuth->settled_ns == INFINITY && !follower->ended)
        sw_link_end(sleuth, location, follower->track.timeline->end_ns, false);
    if (page->halves.count > first)
        *SW_PUSH(page->lanes) = (struct sw_lane){location, (uint32_t)first, (uint32_t)page->halves.count};
    /* Tracks stay a round behind, for causes that happened a little before the call that learnt of them. */
    sw_track_settle(&follower->track, sleuth->followed_ns);
}

void sw_causes_follow(struct sw_causes *causes, unsigned worker)
{
    struct sw_sleuth *sleuth = &causes->sleuths[worker];
    sw_take_splits(sleuth);
    SW_EACH (due, sleuth->due)
        *SW_PUSH(causes->followers[due->wait.call.location].turns) =
            (struct sw_turn){due->time_ns, due->wait.call.enter_ns, due, SW_NONE};
    uint32_t place = 0;
    *SW_PUSH(sleuth->page.first_places) = 0;
    for (unsigned from = 0; from < causes->workers; from++)
        *SW_PUSH(sleuth->page.first_places) = place += (uint32_t)sleuth->dues->in[from]->count;
    SW_RESERVE(sleuth->drafts, place);
    SW_EXTEND(sleuth->balances, causes->cube->nodes.count);
    place = 0;
    SW_EACH_ARRIVED (struct sw_due, due, from, sleuth->dues)
        *SW_PUSH(causes->followers[due->wait.cause.location].turns) =
            (struct sw_turn){due->time_ns, due->wait.cause.enter_ns, due, place++};
    SW_EACH (location, sleuth->locations)
        follow(sleuth, *location);
    sleuth->forgotten_ns = sleuth->followed_ns;
}

void sw_causes_free(struct sw_causes *causes)
{
    if (!causes)
        return;
    for (struct sw_sleuth *sleuth = causes->sleuths; sleuth < causes->sleuths + causes->workers; sleuth++) {
        SW_EACH (location, sleuth->locations) {
            struct sw_follower *follower = &causes->followers[*location];
            sw_track_release(&follower->track);
            SW_FREE(follower->turns.at, follower->tabs.at, follower->tab_numbers.entries);
        }
        sw_spill_release(&sleuth->spill);
        SW_FREE(sleuth->locations.at, sleuth->pending.at, sleuth->due.at, sleuth->page.first_places.at,
                sleuth->page.lanes.at, sleuth->page.halves.at, sleuth->page.shares.at, sleuth->drafts.at,
                sleuth->deeds.at, sleuth->receipts.at, sleuth->turns.at, sleuth->slate.scratch.at,
                sleuth->slate.sums.by_slot.at, sleuth->slate.sums.touched.at, sleuth->balances.at);
    }
    sw_spill_close(&causes->file);
    SW_FREE(causes->followers, causes->sleuths, causes);
}

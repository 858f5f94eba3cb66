/* One location's half of a wait, or of a hand-over between threads: what it did before, and whom it has now met. */
#include <math.h>

#include "causes/state.h"

/* The part of a call that comes after the synchronisation. */
static double tail_ns(const struct sw_wait *wait, const struct sw_site *own, const struct sw_site *other)
{
    return own->leave_ns -
           (isfinite(wait->first_end_ns) ? SW_MAX(wait->first_end_ns, wait->cause.time_ns) : other->leave_ns);
}

static uint32_t tab_of(struct sw_follower *follower, uint32_t slot, uint32_t metric)
{
    struct sw_map_entry *entry = sw_map_put(&follower->tab_numbers, slot, metric);
    if (!entry->value) {
        *SW_PUSH(follower->tabs) = (struct sw_tab){slot, metric};
        entry->value = follower->tabs.count;
    }
    return (uint32_t)entry->value - 1;
}

/* Posts what the location did since it last met the cause. */
static void post_activities(struct sw_sleuth *sleuth, struct sw_track *track, const struct sw_due *due, unsigned to,
                            struct sw_side *side)
{
    const struct sw_wait *wait = &due->wait;
    const struct sw_company company = {wait->cause.location, wait->comm, due->level, due->aside};
    side->in_teams_ns = sw_track_meet_again(track, sleuth->causes->roster, &company, &wait->call,
                                            tail_ns(wait, &wait->call, &wait->cause), false)
                            .waited.in_teams_ns;
    const struct sw_slot *slots = track->timeline->slots.at;
    size_t room = sleuth->slate.sums.touched.count, count = 0;
    struct sw_activity *activities = SW_POST_MANY(sleuth->activities, to, struct sw_activity, room);
    SW_WIPE(&sleuth->slate, slot, ns, {
        activities[count] = ((struct sw_activity){slots[slot].name, slots[slot].node, ns});
        count += ns > 0;
    });
    sleuth->activities->out[to].count -= room - count;
    side->count = (uint32_t)count;
}

static void link_waiter(struct sw_sleuth *sleuth, struct sw_follower *follower, const struct sw_due *due)
{
    const struct sw_causes *causes = sleuth->causes;
    const struct sw_wait *wait = &due->wait;
    struct sw_track *track = &follower->track;
    uint32_t node = track->timeline->slots.at[wait->call.path].node,
             tab = tab_of(follower, (uint32_t)wait->call.path, (uint32_t)wait->metric);
    bool uncovered = causes->covers && !causes->covers(causes->cover_context, (uint32_t)wait->call.location, node);
    sw_track_advance(track, wait->call.enter_ns);
    if (wait->cause.location >= 0) {
        unsigned to = sw_replay_owner(causes->replay, (uint32_t)wait->cause.location);
        struct sw_side side = {0,        due->ticket,
                               node,     (uint32_t)sleuth->activities->out[to].count,
                               0,        (uint32_t)sleuth->receipts.count,
                               uncovered};
        if (!causes->kinds[wait->metric].held)
            post_activities(sleuth, track, due, to, &side);
        *SW_POST(sleuth->sides, to, struct sw_side) = side;
    }
    *SW_PUSH(sleuth->receipts) = (struct sw_receipt){follower, tab, uncovered ? 0 : wait->ns};
    double own_ns = due->aside ? 0 : sw_track_wait(track, wait);
    *SW_PUSH(sleuth->page.halves) =
        (struct sw_half){SW_HALF_WAITER,
                         due->aside,
                         uncovered,
                         (uint32_t)wait->metric,
                         wait->ns,
                         wait->call.enter_ns,
                         .waiter = {own_ns, SW_MAX(wait->cause.enter_ns, wait->call.enter_ns + wait->ns), tab,
                                    (uint32_t)wait->cause.location, due->ticket}};
}

/* Adds what the slate holds as shares. */
static inline void add_shares(struct sw_sleuth *sleuth)
{
    struct sw_page *page = &sleuth->page;
    size_t count = page->shares.count;
    SW_RESERVE(page->shares, count + sleuth->slate.sums.touched.count);
    struct sw_share *shares = page->shares.at;
    SW_WIPE(&sleuth->slate, slot, ns, {
        shares[count] = ((struct sw_share){slot, (float)ns});
        count += ns > 0;
    });
    page->shares.count = count;
}

/* Lets the critical path pass to the location at that time. */
static inline struct sw_half *add_stretch(struct sw_sleuth *sleuth, struct sw_track *track, enum sw_half_kind kind,
                                          double time_ns, uint32_t place)
{
    struct sw_page *page = &sleuth->page;
    size_t first = page->shares.count;
    sw_track_advance(track, time_ns);
    sw_track_take_stretch(track);
    add_shares(sleuth);
    struct sw_half *half = SW_PUSH(page->halves);
    *half = (struct sw_half){
        kind, .metric = SW_NONE, .enter_ns = time_ns,
        .cause = {.place = place, .first_stretch = (uint32_t)first, .stretch = (uint32_t)(page->shares.count - first)}};
    return half;
}

static void add_delays(struct sw_sleuth *sleuth, struct sw_half *half, const sw_amounts *amounts)
{
    half->cause.first_delay = (uint32_t)sleuth->page.shares.count;
    half->cause.delays = (uint32_t)amounts->count;
    SW_EACH (amount, *amounts)
        *SW_PUSH(sleuth->page.shares) = (struct sw_share){amount->slot, (float)amount->ns};
}

static void link_cause(struct sw_sleuth *sleuth, struct sw_track *track, const struct sw_due *due, uint32_t place)
{
    const struct sw_wait *wait = &due->wait;
    struct sw_draft *draft = &sleuth->drafts.at[place];
    *draft = (struct sw_draft){.half = (uint32_t)sleuth->page.halves.count,
                               .first = (uint32_t)sleuth->deeds.count,
                               .same_process = due->level};
    struct sw_half *half = add_stretch(sleuth, track, SW_HALF_CAUSE, wait->cause.enter_ns, place);
    half->metric = (uint32_t)wait->metric;
    half->aside = due->aside;
    half->ns = wait->ns;
    /* A lock's holder is not late because it has more work than the waiter: all that it does under the lock is to
     * blame. That is taken to be what it did during the wait, after its own last one. */
    if (sleuth->causes->kinds[wait->metric].held) {
        sw_track_look_back(track, fmax(wait->call.enter_ns, track->waited_until_ns), wait->cause.time_ns,
                           &sleuth->slate.scratch);
        add_delays(sleuth, half, &sleuth->slate.scratch);
        return;
    }
    if ((size_t)wait->cause.path >= track->timeline->slots.count) /* a pattern made it up */
        return;
    const struct sw_company company = {wait->call.location, wait->comm, due->level, due->aside};
    struct sw_reunion reunion = sw_track_meet_again(track, sleuth->causes->roster, &company, &wait->cause,
                                                    tail_ns(wait, &wait->cause, &wait->call), true);
    half->cause.start_ns = reunion.start_ns;
    draft->waited = reunion.waited;
    SW_RESERVE(sleuth->deeds, sleuth->deeds.count + sleuth->slate.sums.touched.count);
    const struct sw_slot *slots = track->timeline->slots.at;
    struct sw_deed *deeds = sleuth->deeds.at;
    size_t count = draft->first;
    uint32_t differences = 0;
    SW_WIPE(&sleuth->slate, slot, ns, {
        deeds[count] = ((struct sw_deed){slot, {slots[slot].name, slots[slot].node, ns}});
        differences |= slots[slot].name ^ slots[slot].node;
        count += ns > 0;
    });
    draft->count = (uint32_t)(count - draft->first);
    draft->shares_nodes = differences;
    sleuth->deeds.count = count;
}

static bool starts_in_team(const struct sw_causes *causes, const struct sw_site *begin)
{
    return causes->followers[begin->location].track.timeline->slots.at[begin->path].phase == SW_PHASE_FORK;
}

static void link_started(struct sw_sleuth *sleuth, struct sw_track *track, const struct sw_due *due)
{
    const struct sw_site *begin = &due->wait.call, *from = &due->wait.cause;
    sw_track_advance(track, begin->enter_ns);
    sw_track_drop_stretch(track);
    struct sw_site latency = *begin;
    latency.enter_ns = fmin(fmax(from->enter_ns, sleuth->forgotten_ns), begin->enter_ns);
    double latency_ns = latency.leave_ns - latency.enter_ns;
    bool in_team = starts_in_team(sleuth->causes, begin);
    sw_track_meet(track, sleuth->causes->roster,
                  &(struct sw_company){from->location, in_team ? SW_WHOLE_TEAM : -1,
                                       sw_team_level(&track->timeline->slots.at[begin->path])},
                  &latency, in_team ? latency_ns : 0);
    sw_track_lengthen(track, (uint32_t)begin->path, latency_ns);
    *SW_PUSH(sleuth->page.halves) = (struct sw_half){
        SW_HALF_WAITER, .metric = SW_NONE,
        .waiter = {.until_ns = from->enter_ns, .cause = (uint32_t)from->location, .ticket = due->ticket}};
}

static void link_starter(struct sw_sleuth *sleuth, struct sw_track *track, const struct sw_wait *start, uint32_t place)
{
    add_stretch(sleuth, track, SW_HALF_CAUSE, start->cause.enter_ns, place);
    if (!starts_in_team(sleuth->causes, &start->call))
        sw_track_meet(track, sleuth->causes->roster, &(struct sw_company){start->call.location, -1}, &start->cause, 0);
}

/* What the location has done since it last joined a team is the cause of one worker's idle time. */
static void link_idle(struct sw_sleuth *sleuth, uint32_t location)
{
    const struct sw_causes *causes = sleuth->causes;
    struct sw_track *track = &causes->followers[location].track;
    const struct sw_mark *since = track->serial.epoch > track->start.epoch ? &track->serial : &track->start;
    if (causes->idle_metric == SW_NONE || (causes->covers && !causes->covers(causes->cover_context, location, SW_NONE)))
        return;
    double waits_ns = sw_track_since(track, since).ns;
    sw_amounts *amounts = &sleuth->slate.scratch;
    amounts->count = 0;
    SW_WIPE(&sleuth->slate, slot, ns, if (ns > 0) * SW_PUSH(*amounts) = ((struct sw_amount){slot, ns}));
    struct sw_half *half = SW_PUSH(sleuth->page.halves);
    *half = (struct sw_half){SW_HALF_CAUSE,
                             true,
                             false,
                             causes->idle_metric,
                             waits_ns,
                             track->at_ns,
                             .cause = {since->enter_ns, waits_ns, 1, SW_NONE, SW_NONE}};
    SW_EACH (amount, *amounts)
        half->ns += amount->ns;
    add_delays(sleuth, half, amounts);
    sleuth->has_idle = true;
}

static void link_team(struct sw_sleuth *sleuth, struct sw_track *track, enum sw_handover_kind kind,
                      const struct sw_site *site)
{
    unsigned level = sw_team_level(&track->timeline->slots.at[site->path]);
    sw_track_advance(track, site->enter_ns);
    if (kind == SW_HANDOVER_FORK && level == 1)
        link_idle(sleuth, (uint32_t)site->location);
    if (kind == SW_HANDOVER_FORK)
        sw_track_meet(track, sleuth->causes->roster, &(struct sw_company){-1, SW_WHOLE_TEAM, level}, site, 0);
    else if (level == 1)
        sw_track_mark(track, site, 0, &track->serial);
}

void sw_link_end(struct sw_sleuth *sleuth, uint32_t location, double time_ns, bool finalized)
{
    struct sw_follower *follower = &sleuth->causes->followers[location];
    sw_track_advance(&follower->track, time_ns);
    if (follower->track.serial.epoch)
        link_idle(sleuth, location);
    add_stretch(sleuth, &follower->track, SW_HALF_END, time_ns, SW_NONE);
    follower->end_ns = time_ns;
    follower->ended = true;
    follower->finalized = finalized;
}

void sw_link_turn(struct sw_sleuth *sleuth, uint32_t location, const struct sw_turn *turn)
{
    struct sw_follower *follower = &sleuth->causes->followers[location];
    const struct sw_wait *wait = &turn->due->wait;
    if (turn->place != SW_NONE && wait->metric >= 0)
        link_cause(sleuth, &follower->track, turn->due, turn->place);
    else if (turn->place != SW_NONE)
        link_starter(sleuth, &follower->track, wait, turn->place);
    else if (wait->metric >= 0)
        link_waiter(sleuth, follower, turn->due);
    else if (wait->metric == SW_FINALIZE)
        sw_link_end(sleuth, location, turn->time_ns, true);
    else if (wait->metric == SW_HANDOVER - SW_HANDOVER_START)
        link_started(sleuth, &follower->track, turn->due);
    else
        link_team(sleuth, &follower->track, (enum sw_handover_kind)(SW_HANDOVER - wait->metric), &wait->call);
}

/* The forward pass: takes waits in the order their causes happened, and links each to what both sides did. */
#include <math.h>

#include "causes/state.h"

enum { FINALIZE = -1 }; /* in place of a metric: not a wait, but the entry of MPI_Finalize */

struct sw_turn {
    double time_ns;
    const struct sw_wait *wait;
    struct sw_turn *next; /* one that it helped to cause, and that is taken right after it */
    bool taken;
};

struct sw_causes *sw_causes_new(struct sw_replay *replay, const struct sw_roster *roster,
                                const struct sw_wait_kind *kinds)
{
    struct sw_causes *causes = SW_NEW(struct sw_causes);
    *causes = (struct sw_causes){roster, kinds, sw_calloc(roster->locations.count, sizeof(struct sw_follower))};
    for (size_t i = 0; i < roster->locations.count; i++) {
        struct sw_track *track = &causes->followers[i].track;
        track->timeline = sw_replay_timeline(replay, i);
        track->at_ns = track->settled_ns = track->timeline->start_ns;
        track->start.enter_ns = -INFINITY;
    }
    return causes;
}

void sw_causes_add(struct sw_causes *causes, const struct sw_wait *waits, size_t count)
{
    for (const struct sw_wait *wait = waits; wait < waits + count; wait++) {
        struct sw_wait *kept = SW_PUSH(causes->waits);
        *kept = *wait;
        /* A pattern may have changed the records that it passed. */
        if ((uint32_t)wait->cause.location >= causes->roster->locations.count ||
            wait->cause.location == wait->call.location ||
            (uint32_t)wait->cause.path >= causes->followers[wait->cause.location].track.timeline->slots.count)
            kept->cause.location = -1;
        /* What the cause did then is forgotten if the call lasted, and was held, for many rounds after it. */
        if (kept->cause.location >= 0 &&
            wait->cause.leave_ns < causes->followers[wait->cause.location].track.settled_ns)
            kept->cause.location = -1;
        if ((uint32_t)wait->comm >= causes->roster->comms.count)
            kept->comm = -1;
    }
}

static double due_ns(const struct sw_wait *wait)
{
    double cause_ns = wait->cause.location < 0 ? wait->call.enter_ns : wait->cause.enter_ns;
    return fmin(fmax(cause_ns, wait->call.enter_ns), wait->call.leave_ns);
}

/* A total order, since workers hand in their waits in any. */
static int by_turn(const void *left, const void *right)
{
    const struct sw_turn *x = left, *y = right;
    if (x->time_ns != y->time_ns)
        return SW_ORDER(x->time_ns, y->time_ns);
    const struct sw_wait *a = x->wait, *b = y->wait;
    if (a->call.enter_ns != b->call.enter_ns)
        return SW_ORDER(a->call.enter_ns, b->call.enter_ns);
    return a->call.location != b->call.location ? SW_ORDER(a->call.location, b->call.location) : SW_ORDER(a, b);
}

static uint32_t node_of(const struct sw_track *track, uint32_t slot) { return track->timeline->slots.at[slot].node; }

static struct sw_balance *balance_of(struct sw_causes *causes, uint32_t node)
{
    SW_EXTEND(causes->balances, (size_t)node + 1);
    return &causes->balances.at[node];
}

/* Reduces the cause's amounts to what they exceed the waiter's by, node by node. Where a node has several gaps,
 * its excess is shared among those that have one. */
static void subtract(struct sw_causes *causes, const struct sw_slot *cause, const struct sw_slot *waiter)
{
    SW_EACH (amount, causes->own) {
        balance_of(causes, waiter[amount->slot].name)->unmet_ns += amount->ns;
        balance_of(causes, waiter[amount->slot].node)->net_ns -= amount->ns;
    }
    SW_EACH (amount, causes->other) {
        struct sw_balance *named = balance_of(causes, cause[amount->slot].name);
        double whole_ns = amount->ns, common_ns = SW_MIN(whole_ns, named->unmet_ns);
        named->unmet_ns -= common_ns;
        amount->ns -= common_ns;
        struct sw_balance *balance = balance_of(causes, cause[amount->slot].node);
        balance->net_ns += whole_ns;
        balance->excess_ns += amount->ns;
    }
    SW_EACH (amount, causes->other) {
        const struct sw_slot *slot = &cause[amount->slot];
        const struct sw_balance *balance = &causes->balances.at[slot->node];
        if (slot->name != slot->node && amount->ns > 0)
            amount->ns *= balance->net_ns / balance->excess_ns;
    }
    SW_EACH (amount, causes->own)
        causes->balances.at[waiter[amount->slot].name] = causes->balances.at[waiter[amount->slot].node] =
            (struct sw_balance){0};
    size_t kept = 0;
    SW_EACH (amount, causes->other) {
        causes->balances.at[cause[amount->slot].node] = (struct sw_balance){0};
        if (amount->ns > 0)
            causes->other.at[kept++] = *amount;
    }
    causes->other.count = kept;
}

/* The part of a call that comes after the synchronisation. */
static double tail_ns(const struct sw_wait *wait, const struct sw_site *own, const struct sw_site *other)
{
    return own->leave_ns -
           (isfinite(wait->first_end_ns) ? fmax(wait->first_end_ns, wait->cause.time_ns) : other->leave_ns);
}

static void compare_sides(struct sw_causes *causes, const struct sw_wait *wait, struct sw_link *link)
{
    const struct sw_roster *roster = causes->roster;
    const struct sw_site *call = &wait->call, *cause = &wait->cause;
    struct sw_track *waiter = &causes->followers[call->location].track,
                    *late = &causes->followers[cause->location].track;
    bool aside = link->aside;
    sw_track_advance(late, cause->enter_ns);
    struct sw_mark own_start = sw_track_last_with(waiter, roster, cause->location, aside, call->enter_ns);
    struct sw_mark start = sw_track_last_with(late, roster, call->location, aside, cause->enter_ns);
    sw_track_since(waiter, &own_start, &causes->own);
    link->cause_waits_ns = sw_track_since(late, &start, &causes->other);
    subtract(causes, late->timeline->slots.at, waiter->timeline->slots.at);
    sw_track_take_stretch(late, &causes->stretch);
    link->cause_start_ns = start.before_waits ? nextafter(start.enter_ns, -INFINITY) : start.enter_ns;
    link->cause_enter_ns = cause->enter_ns;
    link->cause_last_link = causes->followers[cause->location].last_link;
    link->delays = (uint32_t)causes->other.count;
    link->stretch = (uint32_t)causes->stretch.count;
    sw_track_meet(waiter, roster, cause->location, aside, wait->comm,
                  sw_track_mark(waiter, call, tail_ns(wait, call, cause), false));
    sw_track_meet(late, roster, call->location, aside, wait->comm,
                  sw_track_mark(late, cause, tail_ns(wait, cause, call), true));
}

static void add_to_class(struct sw_causes *causes, struct sw_wait_class of, double ns)
{
    struct sw_map_entry *entry = sw_map_put(&causes->total_numbers, of.metric, of.node);
    if (!entry->value) {
        *SW_PUSH(causes->totals) = (struct sw_class_total){of};
        entry->value = causes->totals.count;
    }
    causes->totals.at[entry->value - 1].ns += ns;
}

static struct sw_error *link_wait(struct sw_causes *causes, const struct sw_wait *wait)
{
    struct sw_follower *waiter = &causes->followers[wait->call.location];
    struct sw_link link = {wait->ns,
                           .enter_ns = wait->call.enter_ns,
                           .location = (uint32_t)wait->call.location,
                           .slot = (uint32_t)wait->call.path,
                           .metric = (uint32_t)wait->metric,
                           .cause = (uint32_t)wait->cause.location};
    /* Other waits may lie inside a region that is no call. */
    link.aside = causes->kinds[link.metric].aside || !waiter->track.timeline->slots.at[link.slot].is_call;
    sw_track_advance(&waiter->track, wait->call.enter_ns);
    causes->links++;
    if (link.cause != SW_NONE)
        compare_sides(causes, wait, &link);
    if (!link.aside) {
        link.own_ns = sw_track_wait(&waiter->track, wait);
        waiter->last_link = link.cause != SW_NONE ? causes->links : waiter->last_link;
    }
    add_to_class(causes, (struct sw_wait_class){link.metric, node_of(&waiter->track, link.slot)}, link.ns);

    void *record;
    SW_TRY(sw_spill_push(&causes->spill, sizeof link + (link.delays + link.stretch) * sizeof *link.shares, &record));
    struct sw_share *share = ((struct sw_link *)memcpy(record, &link, sizeof link))->shares;
    for (size_t i = 0; i < link.delays; i++)
        *share++ = (struct sw_share){causes->other.at[i].slot, (float)causes->other.at[i].ns};
    for (size_t i = 0; i < link.stretch; i++)
        *share++ = (struct sw_share){causes->stretch.at[i].slot, (float)causes->stretch.at[i].ns};
    return NULL;
}

static void end_path(const struct sw_causes *causes, struct sw_follower *follower, double time_ns, bool finalized)
{
    sw_track_advance(&follower->track, time_ns);
    sw_track_take_stretch(&follower->track, &follower->end_stretch);
    follower->end = (struct sw_leg){(uint32_t)(follower - causes->followers), causes->links, follower->last_link};
    follower->end_ns = time_ns;
    follower->ended = true;
    follower->finalized = finalized;
}

/* MPI_Init synchronises everyone, and the critical path includes all of it. */
static void note_init_and_finalize(struct sw_causes *causes, struct sw_follower *follower)
{
    struct sw_track *track = &follower->track;
    const struct sw_site *init = &track->timeline->init, *finalize = &track->timeline->finalize;
    if (!follower->started && init->location >= 0) {
        follower->started = true;
        sw_track_advance(track, init->enter_ns);
        track->start = sw_track_mark(track, init, init->leave_ns - init->time_ns, false);
        sw_track_take_stretch(track, NULL);
    }
    if (!follower->ending && finalize->location >= 0) {
        follower->ending = true;
        *SW_PUSH(causes->waits) = (struct sw_wait){*finalize, .cause.location = -1, .metric = FINALIZE};
    }
}

/* The turn of the cause's own wait, if that must come first; the cause's follower then lets go of it. */
static struct sw_turn *turn_before(struct sw_causes *causes, const struct sw_wait *wait)
{
    struct sw_follower *cause = wait->cause.location < 0 ? NULL : &causes->followers[wait->cause.location];
    struct sw_turn *turn = cause && cause->turn ? &causes->turns.at[cause->turn - 1] : NULL;
    if (!turn || turn->wait->call.enter_ns >= wait->cause.enter_ns)
        return NULL;
    cause->turn = 0;
    return turn;
}

/* Takes the turns that are due at one time. With a coarse clock, a wait and one that it caused can be among them. */
static struct sw_error *take_turns(struct sw_causes *causes, size_t first, size_t end)
{
    for (size_t i = end; i-- > first;)
        causes->followers[causes->turns.at[i].wait->call.location].turn = i + 1;
    for (size_t i = first; i < end; i++) {
        struct sw_turn *turn = &causes->turns.at[i];
        if (turn->taken)
            continue;
        causes->followers[turn->wait->call.location].turn = 0;
        for (struct sw_turn *before; (before = turn_before(causes, turn->wait)); turn = before)
            before->next = turn;
        for (; turn; turn = turn->next) {
            turn->taken = true;
            if (turn->wait->metric == FINALIZE)
                end_path(causes, &causes->followers[turn->wait->call.location], turn->time_ns, true);
            else
                SW_TRY(link_wait(causes, turn->wait));
        }
    }
    return NULL;
}

struct sw_error *sw_causes_advance(struct sw_causes *causes, double settled_ns)
{
    size_t locations = causes->roster->locations.count;
    for (size_t i = 0; i < locations; i++)
        note_init_and_finalize(causes, &causes->followers[i]);

    causes->turns.count = 0;
    SW_EACH (wait, causes->waits)
        if (due_ns(wait) < settled_ns)
            *SW_PUSH(causes->turns) = (struct sw_turn){due_ns(wait), wait};
    SW_SORT(causes->turns, by_turn);
    for (size_t first = 0, end = 0; first < causes->turns.count; first = end) {
        while (end < causes->turns.count && causes->turns.at[end].time_ns == causes->turns.at[first].time_ns)
            end++;
        SW_TRY(take_turns(causes, first, end));
    }
    size_t kept = 0;
    SW_EACH (wait, causes->waits)
        if (due_ns(wait) >= settled_ns)
            causes->waits.at[kept++] = *wait;
    causes->waits.count = kept;

    /* Tracks stay a round behind, for causes that happened a little before the call that learnt of them. */
    for (size_t i = 0; i < locations; i++) {
        struct sw_follower *follower = &causes->followers[i];
        if (settled_ns == INFINITY && !follower->ended)
            end_path(causes, follower, follower->track.timeline->end_ns, false);
        sw_track_settle(&follower->track, causes->settled_ns);
    }
    causes->settled_ns = settled_ns;
    return NULL;
}

void sw_causes_free(struct sw_causes *causes)
{
    if (!causes)
        return;
    for (size_t i = 0; i < causes->roster->locations.count; i++) {
        sw_track_release(&causes->followers[i].track);
        free(causes->followers[i].end_stretch.at);
    }
    sw_spill_release(&causes->spill);
    SW_FREE(causes->followers, causes->waits.at, causes->total_numbers.entries, causes->totals.at, causes->turns.at,
            causes->own.at, causes->other.at, causes->stretch.at, causes->balances.at, causes);
}

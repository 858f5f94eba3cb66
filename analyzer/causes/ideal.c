/* Each location goes through its dependencies until it needs a moment that is not known yet, and sleeps on that. In a
 * crew, a moment is kept by the process that is its home, and the others write to that. */
#include "causes/ideal.h"

#include <math.h>

#include "util/map.h"

enum { MOST_MOMENTS = 1 << 20, MOST_RELEASES = 256 };

#define A_MESSAGE UINT32_MAX

/* When a member arrives at a collective, or all have. */
struct moment {
    uint64_t a, b; /* its key */
    double ideal_ns;
    uint32_t arrivals, departures; /* of a collective */
    uint32_t sleeper;              /* a location plus 1 */
    uint32_t next;                 /* plus 1: a collective's arrivals, or the free moments */
    bool known, has_arrived;
};

struct runner {
    struct sw_timeline *timeline; /* NULL for another process's */
    size_t done;
    double waited_ns;
    uint32_t sleeps_on, next_sleeper; /* a moment plus 1, or A_MESSAGE; and a location plus 1 */
    uint32_t first_send, given;  /* the ordinal of the first in its list, and how many there have their ideal time */
    bool is_asking;              /* another process */
    struct sw_dependency needed; /* while it sleeps */
};

/* A send (as the receipt that needs it), an arrival, a question about what a departure needs, or the answer. */
struct letter {
    struct sw_dependency step;
    double ideal_ns;
    uint32_t location, is_answer;
};

struct sw_ideal {
    struct sw_replay *replay;
    const struct sw_roster *roster;
    struct sw_crew *crew;
    struct runner *runners;
    struct sw_map numbers; /* index + 1 */
    SW_VEC(struct moment) moments;
    uint32_t free_moment;
    struct sw_map
        sent; /* messages under way that are in no list, by ordinal and sender: the inverted bits of their time */
    SW_VEC(uint32_t) awake;
    sw_parcel *out, *in;
    bool unknown;
};

struct sw_ideal *sw_ideal_new(struct sw_replay *replay)
{
    const struct sw_roster *roster = sw_replay_roster(replay);
    struct sw_crew *crew = sw_replay_crew(replay);
    struct sw_ideal *ideal = SW_NEW(struct sw_ideal);
    *ideal = (struct sw_ideal){replay,
                               roster,
                               crew,
                               sw_calloc(roster->locations.count, sizeof *ideal->runners),
                               .out = sw_parcels_new(crew),
                               .in = sw_parcels_new(crew)};
    for (size_t i = 0; i < roster->locations.count; i++)
        if (sw_replay_has(replay, i))
            ideal->runners[i].timeline = sw_replay_timeline(replay, i);
    return ideal;
}

/* Returns its index plus 1. This moves the other moments. */
static inline uint32_t new_moment(struct sw_ideal *ideal, uint64_t a, uint64_t b)
{
    uint32_t link = ideal->free_moment;
    if (SW_LIKELY(link))
        ideal->free_moment = ideal->moments.at[link - 1].next;
    else
        link = (uint32_t)++ideal->moments.count;
    SW_RESERVE(ideal->moments, ideal->moments.count);
    ideal->moments.at[link - 1] = (struct moment){a, b};
    return link;
}

static inline void free_moment(struct sw_ideal *ideal, uint64_t link)
{
    ideal->moments.at[link - 1].next = ideal->free_moment;
    ideal->free_moment = (uint32_t)link;
}

/* With location -1, that of a collective as a whole. */
static inline struct sw_map_entry *entry_of(struct sw_ideal *ideal, const struct sw_dependency *step, int32_t location)
{
    struct sw_map_entry *entry = sw_map_put(&ideal->numbers, step->number, sw_pair(step->comm, (uint32_t)location));
    if (!entry->value)
        entry->value = new_moment(ideal, entry->a, entry->b);
    return entry;
}

static inline void reveal(struct sw_ideal *ideal, struct moment *moment)
{
    moment->known = true;
    for (; moment->sleeper; moment->sleeper = ideal->runners[moment->sleeper - 1].next_sleeper) {
        ideal->runners[moment->sleeper - 1].sleeps_on = 0;
        *SW_PUSH(ideal->awake) = moment->sleeper - 1;
    }
}

static uint32_t receiver_of(const struct sw_ideal *ideal, const struct sw_send *send)
{
    const struct sw_member *member = send->to == SW_NONE ? NULL : &ideal->roster->members.at[send->to];
    return member && member->info->thread_count ? (uint32_t)member->first_location : SW_NONE;
}

static inline void wake(struct sw_ideal *ideal, uint32_t location)
{
    ideal->runners[location].sleeps_on = 0;
    *SW_PUSH(ideal->awake) = location;
}

/* Keeps a message for the receipt that needs it. */
static void keep(struct sw_ideal *ideal, uint32_t location, const struct sw_dependency *receipt, double sent_ns)
{
    uint64_t bits;
    memcpy(&bits, &sent_ns, sizeof bits);
    sw_map_put(&ideal->sent, receipt->number, (uint32_t)receipt->partner)->value = ~bits;
    const struct runner *receiver = &ideal->runners[location];
    if (receiver->sleeps_on == A_MESSAGE && receiver->needed.number == receipt->number &&
        receiver->needed.partner == receipt->partner)
        wake(ideal, location);
}

/* Takes a message out of its sender's list, which its receiver cannot see or would soon miss it in. */
static void hand_over(struct sw_ideal *ideal, struct runner *sender, struct sw_send *send)
{
    uint32_t location = receiver_of(ideal, send);
    struct letter letter = {{.number = sender->first_send + (uint32_t)(send - sender->timeline->sends.at),
                             .partner = (int32_t)(sender - ideal->runners),
                             SW_DEPENDENCY_RECEIVE},
                            send->ns,
                            location};
    send->to = SW_NONE;
    if (location != SW_NONE && ideal->runners[location].timeline)
        keep(ideal, location, &letter.step, send->ns);
    else if (location != SW_NONE)
        sw_parcel_add(&ideal->out[sw_replay_owner(ideal->replay, location)], &letter, sizeof letter);
}

/* Gives its sends before that ordinal their time. */
static inline void send_up_to(struct sw_ideal *ideal, struct runner *runner, uint32_t ordinal)
{
    for (uint32_t end = ordinal - runner->first_send; runner->given < end; runner->given++) {
        struct sw_send *send = &runner->timeline->sends.at[runner->given];
        send->ns += runner->waited_ns;
        if (send->sleeper)
            wake(ideal, send->sleeper - 1);
        else if (ideal->crew && send->to != SW_NONE && !sw_replay_has_member(ideal->replay, send->to))
            hand_over(ideal, runner, send);
    }
}

/* The message's place in its sender's list, or NULL. */
static inline struct sw_send *listed(const struct sw_ideal *ideal, const struct sw_dependency *receipt)
{
    const struct runner *sender = &ideal->runners[receipt->partner];
    uint32_t index = (uint32_t)receipt->number - sender->first_send;
    struct sw_send *send =
        sender->timeline && index < sender->timeline->sends.count ? &sender->timeline->sends.at[index] : NULL;
    return send && send->to != SW_NONE ? send : NULL;
}

/* When the message was sent; NAN if the location must sleep on that. */
static inline double receive(struct sw_ideal *ideal, uint32_t location, const struct sw_dependency *step)
{
    const struct runner *sender = &ideal->runners[step->partner];
    struct sw_send *send = listed(ideal, step);
    if (send && send < sender->timeline->sends.at + sender->given) {
        send->to = SW_NONE;
        return send->ns;
    }
    struct sw_map_entry *entry =
        !send && ideal->sent.count ? sw_map_probe(&ideal->sent, step->number, (uint32_t)step->partner) : NULL;
    if (entry && entry->value) {
        double sent_ns;
        memcpy(&sent_ns, &(uint64_t){~entry->value}, sizeof sent_ns);
        sw_map_erase(&ideal->sent, entry);
        return sent_ns;
    }
    if (send)
        send->sleeper = location + 1;
    ideal->runners[location].needed = *step;
    ideal->runners[location].sleeps_on = A_MESSAGE;
    return NAN;
}

static uint32_t members_of(const struct sw_ideal *ideal, const struct sw_dependency *step)
{
    const struct sw_roster *roster = ideal->roster;
    const uint32_t *parties = roster->comms.at[step->comm].parties;
    return roster->parties.at[parties[0]].size + (parties[1] == SW_NONE ? 0 : roster->parties.at[parties[1]].size);
}

static void arrive(struct sw_ideal *ideal, int32_t location, const struct sw_dependency *step, double now_ns)
{
    uint32_t link = (uint32_t)entry_of(ideal, step, location)->value;
    if (ideal->moments.at[link - 1].has_arrived) /* a trace whose counts of collectives are wrong */
        return;
    ideal->moments.at[link - 1].has_arrived = true;
    ideal->moments.at[link - 1].ideal_ns = now_ns;
    reveal(ideal, &ideal->moments.at[link - 1]);
    uint64_t whole = entry_of(ideal, step, -1)->value;
    struct moment *all = &ideal->moments.at[whole - 1];
    all->ideal_ns = SW_MAX(all->ideal_ns, now_ns);
    ideal->moments.at[link - 1].next = all->next;
    all->next = link;
    if (++all->arrivals == members_of(ideal, step))
        reveal(ideal, all);
}

static void depart(struct sw_ideal *ideal, const struct sw_dependency *step)
{
    uint64_t whole = entry_of(ideal, step, -1)->value;
    if (++ideal->moments.at[whole - 1].departures < members_of(ideal, step))
        return;
    for (uint64_t link = whole, next; link; link = next) {
        const struct moment *moment = &ideal->moments.at[link - 1];
        next = moment->next;
        sw_map_erase(&ideal->numbers, sw_map_put(&ideal->numbers, moment->a, moment->b));
        free_moment(ideal, link);
    }
}

/* When what a departure needs happened; NAN if the location must sleep on that. */
static double take(struct sw_ideal *ideal, uint32_t location, const struct sw_dependency *step)
{
    uint64_t link = entry_of(ideal, step, step->partner)->value;
    struct moment *needed = &ideal->moments.at[link - 1];
    double ideal_ns = needed->ideal_ns;
    if (!needed->known) {
        struct runner *runner = &ideal->runners[location];
        runner->needed = *step;
        runner->sleeps_on = (uint32_t)link;
        runner->next_sleeper = needed->sleeper;
        needed->sleeper = location + 1;
        return NAN;
    }
    depart(ideal, step);
    return ideal_ns;
}

static void answer(struct sw_ideal *ideal, uint32_t location, struct sw_dependency step)
{
    struct letter letter = {step, take(ideal, location, &step), location, true};
    if (!isnan(letter.ideal_ns))
        sw_parcel_add(&ideal->out[sw_replay_owner(ideal->replay, location)], &letter, sizeof letter);
}

static void run(struct sw_ideal *ideal, uint32_t location)
{
    struct runner *runner = &ideal->runners[location];
    if (!runner->timeline) {
        answer(ideal, location, runner->needed);
        return;
    }
    for (; runner->done < runner->timeline->dependencies.count; runner->done++) {
        const struct sw_dependency *step = &runner->timeline->dependencies.at[runner->done];
        double now_ns = step->work_ns + runner->waited_ns;
        bool is_receipt = step->kind == SW_DEPENDENCY_RECEIVE;
        send_up_to(ideal, runner, step->sends);
        if (!is_receipt && ideal->crew && step->number % ideal->crew->size != ideal->crew->rank) {
            sw_parcel_add(&ideal->out[step->number % ideal->crew->size], &(struct letter){*step, now_ns, location},
                          sizeof(struct letter));
            if ((runner->is_asking = step->kind == SW_DEPENDENCY_DEPART))
                return;
        } else if (step->kind == SW_DEPENDENCY_ARRIVE) {
            arrive(ideal, (int32_t)location, step, now_ns);
        } else {
            double needed_ns = is_receipt ? receive(ideal, location, step) : take(ideal, location, step);
            if (isnan(needed_ns))
                return;
            runner->waited_ns = SW_MAX(runner->waited_ns, needed_ns - step->work_ns);
        }
    }
    send_up_to(ideal, runner, runner->timeline->sure_sends);
}

static void read_letter(struct sw_ideal *ideal, const struct letter *letter)
{
    struct runner *runner = &ideal->runners[letter->location];
    if (letter->is_answer) {
        runner->waited_ns = SW_MAX(runner->waited_ns, letter->ideal_ns - letter->step.work_ns);
        runner->is_asking = false;
        runner->done++;
        *SW_PUSH(ideal->awake) = letter->location;
    } else if (letter->step.kind == SW_DEPENDENCY_RECEIVE) {
        keep(ideal, letter->location, &letter->step, letter->ideal_ns);
    } else if (letter->step.kind == SW_DEPENDENCY_ARRIVE) {
        arrive(ideal, (int32_t)letter->location, &letter->step, letter->ideal_ns);
    } else {
        answer(ideal, letter->location, letter->step);
    }
}

/* Until all sleep or have come to their end. */
static void run_all(struct sw_ideal *ideal)
{
    for (;;) {
        while (ideal->awake.count)
            run(ideal, ideal->awake.at[--ideal->awake.count]);
        if (!ideal->crew || !sw_crew_swap_any(ideal->crew, ideal->out, ideal->in))
            return;
        for (unsigned from = 0; from < ideal->crew->size; from++)
            for (size_t at = 0; at < ideal->in[from].count; at += sizeof(struct letter))
                read_letter(ideal, (const struct letter *)(ideal->in[from].at + at));
    }
}

/* Lets go the first that waits for what should have come by now. False if there is none. */
static bool release_overdue(struct sw_ideal *ideal, double settled_ns)
{
    const struct runner *end = ideal->runners + ideal->roster->locations.count, *first = end;
    double own_ns = settled_ns;
    for (const struct runner *runner = ideal->runners; runner < end; runner++)
        if (runner->sleeps_on && runner->needed.leave_ns < own_ns) {
            first = runner;
            own_ns = runner->needed.leave_ns;
        }
    double first_ns = sw_crew_least(ideal->crew, own_ns), own = (double)(first - ideal->runners);
    if (first_ns == settled_ns)
        return false;
    if (sw_crew_least(ideal->crew, own_ns == first_ns ? own : INFINITY) != own)
        return true;
    if (first->sleeps_on != A_MESSAGE) {
        reveal(ideal, &ideal->moments.at[first->sleeps_on - 1]);
        return true;
    }
    struct sw_send *send = listed(ideal, &first->needed);
    if (send)
        *send = (struct sw_send){.to = SW_NONE};
    keep(ideal, (uint32_t)own, &first->needed, 0);
    return true;
}

/* Takes what is done off the location's lists. */
static void shorten(struct sw_ideal *ideal, struct runner *runner)
{
    struct sw_timeline *timeline = runner->timeline;
    for (size_t i = 0; i < runner->given; i++)
        if (timeline->sends.at[i].to != SW_NONE)
            hand_over(ideal, runner, &timeline->sends.at[i]);
    SW_SHIFT(timeline->dependencies, ideal->unknown ? timeline->dependencies.count : runner->done);
    SW_SHIFT(timeline->sends, ideal->unknown ? timeline->sends.count : runner->given);
    runner->first_send += runner->given;
    runner->done = runner->given = 0;
}

static void shorten_all(struct sw_ideal *ideal)
{
    for (struct runner *runner = ideal->runners; runner < ideal->runners + ideal->roster->locations.count; runner++)
        if (runner->timeline)
            shorten(ideal, runner);
}

void sw_ideal_advance(struct sw_ideal *ideal, double settled_ns)
{
    const struct sw_roster *roster = ideal->roster;
    struct runner *end = ideal->runners + roster->locations.count;
    uint64_t other_threads = 0;
    for (struct runner *runner = ideal->runners; runner < end && !ideal->unknown; runner++)
        if (runner->timeline && runner->timeline->dependencies.count + runner->timeline->sends.count &&
            !runner->sleeps_on && !runner->is_asking) {
            uint32_t location = (uint32_t)(runner - ideal->runners);
            if (roster->members.at[roster->locations.at[location].member].first_location == location)
                *SW_PUSH(ideal->awake) = location;
            else
                other_threads++;
        }
    /* A few partners may be late, as in a call that is held for long. Many mean that events are missing. */
    for (size_t releases = 0; !ideal->unknown; releases++) {
        run_all(ideal);
        shorten_all(ideal);
        uint64_t counts[] = {other_threads, ideal->numbers.count + ideal->sent.count};
        sw_crew_sum(ideal->crew, counts, SW_COUNT(counts));
        ideal->unknown =
            counts[0] || counts[1] > MOST_MOMENTS + 4 * roster->locations.count || releases > MOST_RELEASES;
        if (!release_overdue(ideal, settled_ns))
            break;
    }
    ideal->awake.count = 0;
    if (ideal->unknown)
        shorten_all(ideal);
}

double sw_ideal_length_ns(const struct sw_ideal *ideal)
{
    double length_ns = 0;
    SW_EACH (member, ideal->roster->members) {
        const struct runner *runner = member->info->thread_count ? &ideal->runners[member->first_location] : NULL;
        const struct sw_timeline *timeline = runner ? runner->timeline : NULL;
        if (timeline)
            length_ns =
                fmax(length_ns, timeline->end_ns - timeline->start_ns - timeline->network_ns + runner->waited_ns);
    }
    return ideal->unknown ? NAN : -sw_crew_least(ideal->crew, -length_ns);
}

void sw_ideal_free(struct sw_ideal *ideal)
{
    if (!ideal)
        return;
    sw_parcels_free(ideal->crew, ideal->out);
    sw_parcels_free(ideal->crew, ideal->in);
    SW_FREE(ideal->runners, ideal->numbers.entries, ideal->sent.entries, ideal->moments.at, ideal->awake.at, ideal);
}

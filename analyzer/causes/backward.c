/* The backward pass: visits each wait after all those that it helped to cause, and follows the critical path.
 *
 * Each location goes down its own halves of a round. At a wait it tells the cause what that has cost later waits, and
 * at a wait that it caused it sleeps until it is told. One thread takes all of a process's locations, since in a
 * ping-pong every step would have to pass between two. */
#include <math.h>

#include "causes/claims.h"
#include "causes/costs.h"

enum { TOLD = 1, HAS_COSTS = 2, IS_CRITICAL = 4 };

/* Between processes, followed by the costs if it has any. */
struct word {
    uint32_t cause, ticket;
    uint64_t flags;
};

/* A worker's page, and what its causes have been told. */
struct reading {
    struct sw_page page;
    SW_VEC(uint8_t) flags; /* by place */
    SW_VEC(double) costs;  /* by place and class */
};

struct walker {
    struct sw_claims claims;
    struct reading *reading;
    unsigned worker;
    uint32_t first, next; /* its halves that are left */
    uint32_t sleeps_on;   /* a place plus 1 */
    bool ends_path, on_path;
    double leg_end_ns;
};

struct pass {
    struct sw_causes *causes;
    struct sw_costs costs;
    struct walker *walkers;   /* by location */
    struct reading *readings; /* by worker */
    SW_VEC(uint32_t) awake;
    sw_parcel *out, *in;
    double *rates; /* scratch, by class */
};

/* Splits the wait, and what it cost later waits (NULL: nothing), between the cause's delays and its own waits. */
static void blame(struct pass *pass, uint32_t location, const struct sw_half *half, double ns, const double *later)
{
    struct walker *walker = &pass->walkers[location];
    const struct sw_share *shares = walker->reading->page.shares.at;
    double excess_ns = sw_excess_ns(half, shares), *restrict rates = pass->rates;
    if (excess_ns <= 0)
        return;
    size_t width = pass->costs.width,
           class = sw_map_get(&pass->costs.class_numbers, half->metric, half->cause.node) - 1;
    double scale = sw_blamed_share(pass->causes, half, ns, excess_ns);
    if (later)
        sw_rates_times(rates, later, 1 / excess_ns, width);
    else
        sw_rates_clear(rates, width);
    for (size_t i = half->cause.first_delay, end = i + half->cause.delays; i < end; i++) {
        double *restrict row = sw_costs_row(&pass->costs, &pass->costs.bills[location], shares[i].slot),
                         delay_ns = shares[i].ns;
        row[SW_PART_SHORT_TERM * width + class] += scale * delay_ns;
        if (later)
            sw_rates_add(row + SW_PART_LONG_TERM * width, rates, delay_ns, width);
    }
    if (half->cause.waits_ns <= 0)
        return;
    sw_claims_expire(&walker->claims, half->enter_ns, width);
    rates[class] += scale;
    for (size_t k = 0; half->cause.wait_weight < 1 && k < width; k++)
        rates[k] *= half->cause.wait_weight;
    bool spreads = pass->causes->kinds[half->metric].between_two && !half->aside;
    sw_claims_add(&walker->claims, half->cause.start_ns, rates, width, spreads ? scale * half->cause.wait_weight : 0);
}

/* Gives the room for the costs. */
static inline double *tell(struct pass *pass, unsigned from, struct word word)
{
    struct walker *cause = &pass->walkers[word.cause];
    size_t width = pass->costs.width;
    if (!cause->reading) {
        sw_parcel *parcel = &pass->out[sw_replay_owner(pass->causes->replay, word.cause)];
        size_t size = word.flags & HAS_COSTS ? width * sizeof(double) : 0;
        sw_parcel_add(parcel, &word, sizeof word);
        SW_RESERVE(*parcel, parcel->count + size);
        parcel->count += size;
        return (double *)(parcel->at + parcel->count - size);
    }
    uint32_t place = cause->reading->page.first_places.at[from] + word.ticket;
    cause->on_path |= cause->reading->flags.at[place] && word.flags & IS_CRITICAL; /* it went on without; see untie() */
    cause->reading->flags.at[place] = (uint8_t)word.flags;
    if (cause->sleeps_on == place + 1) {
        cause->sleeps_on = 0;
        *SW_PUSH(pass->awake) = word.cause;
    }
    return cause->reading->costs.at + place * width;
}

static void leave_path(const struct pass *pass, uint32_t location, double from_ns)
{
    struct walker *walker = &pass->walkers[location];
    walker->on_path = false;
    if (pass->causes->take_path && from_ns < walker->leg_end_ns)
        pass->causes->take_path(pass->causes->path_context, location, from_ns, walker->leg_end_ns);
}

static void pass_waiter(struct pass *pass, uint32_t location, const struct sw_half *half)
{
    struct walker *walker = &pass->walkers[location];
    size_t width = pass->costs.width;
    const double *rates = NULL;
    if (half->metric != SW_NONE) {
        sw_claims_expire(&walker->claims, half->enter_ns, width);
        rates = half->waiter.own_ns > 0 ? sw_claims_rates(&walker->claims) : NULL;
    }
    if (half->metric != SW_NONE && !half->uncovered) {
        struct sw_tab *tab = &pass->causes->followers[location].tabs.at[half->waiter.tab];
        double propagating_ns = sw_claims_largest_spread(&walker->claims) * half->waiter.own_ns;
        *sw_tab_part(tab, SW_PART_PROPAGATING) += propagating_ns;
        *sw_tab_part(tab, SW_PART_TERMINAL) += half->ns - propagating_ns;
    }
    if (half->waiter.cause == SW_NONE)
        return;
    bool critical = walker->on_path && !half->aside;
    if (critical)
        leave_path(pass, location, half->waiter.until_ns);
    double *costs = tell(pass, walker->worker,
                         (struct word){half->waiter.cause, half->waiter.ticket,
                                       TOLD | (rates ? HAS_COSTS : 0) | (critical ? IS_CRITICAL : 0)});
    if (rates)
        sw_rates_times(costs, rates, half->waiter.own_ns, width);
}

/* False if it has not been told yet. */
static bool pass_cause(struct pass *pass, uint32_t location, const struct sw_half *half)
{
    struct walker *walker = &pass->walkers[location];
    uint32_t place = half->cause.place;
    unsigned flags = place != SW_NONE ? walker->reading->flags.at[place]
                                      : TOLD | (half->kind == SW_HALF_END && walker->ends_path ? IS_CRITICAL : 0);
    if (!flags) {
        walker->sleeps_on = place + 1;
        return false;
    }
    if (half->metric != SW_NONE) {
        double times = place == SW_NONE ? pass->causes->followers[location].track.timeline->workers : !half->uncovered;
        blame(pass, location, half, times * half->ns,
              flags & HAS_COSTS ? walker->reading->costs.at + place * pass->costs.width : NULL);
    }
    if (flags & IS_CRITICAL) {
        walker->on_path = true;
        walker->leg_end_ns = half->enter_ns;
    }
    struct sw_bill *bill = &pass->costs.bills[location];
    for (size_t i = 0; walker->on_path && i < half->cause.stretch; i++) {
        const struct sw_share *share = &walker->reading->page.shares.at[half->cause.first_stretch + i];
        SW_EXTEND(bill->critical_ns, (size_t)share->slot + 1);
        bill->critical_ns.at[share->slot] += share->ns;
    }
    return true;
}

static void walk(struct pass *pass, uint32_t location)
{
    struct walker *walker = &pass->walkers[location];
    for (; walker->next > walker->first; walker->next--) {
        const struct sw_half *half = &walker->reading->page.halves.at[walker->next - 1];
        if (half->kind == SW_HALF_WAITER)
            pass_waiter(pass, location, half);
        else if (!pass_cause(pass, location, half))
            return;
    }
}

/* False if no process had anything to tell. */
static bool exchange_words(struct pass *pass)
{
    struct sw_crew *crew = pass->causes->crew;
    if (!crew || !sw_crew_swap_any(crew, pass->out, pass->in))
        return false;
    for (unsigned from = 0; from < crew->size; from++)
        for (size_t at = 0; at < pass->in[from].count;) {
            const struct word *word = (const struct word *)(pass->in[from].at + at);
            size_t size = word->flags & HAS_COSTS ? pass->costs.width * sizeof(double) : 0;
            memcpy(tell(pass, from, *word), word + 1, size);
            at += sizeof *word + size;
        }
    return true;
}

/* Only waits of one time can form a circle. Its lowest location goes on as if that wait had cost nothing more. False if
 * nobody sleeps. */
static bool untie(struct pass *pass)
{
    double lowest = INFINITY;
    for (const struct reading *reading = pass->readings; reading < pass->readings + pass->causes->workers; reading++)
        SW_EACH (lane, reading->page.lanes)
            lowest = pass->walkers[lane->location].sleeps_on ? fmin(lowest, lane->location) : lowest;
    if ((lowest = sw_crew_least(pass->causes->crew, lowest)) == INFINITY)
        return false;
    struct walker *walker = &pass->walkers[(size_t)lowest];
    if (walker->reading) {
        walker->reading->flags.at[walker->sleeps_on - 1] = TOLD;
        walker->sleeps_on = 0;
        *SW_PUSH(pass->awake) = (uint32_t)lowest;
    }
    return true;
}

static struct sw_error *turn_back(struct pass *pass)
{
    for (unsigned w = 0; w < pass->causes->workers; w++) {
        struct reading *reading = &pass->readings[w];
        if (!pass->causes->sleuths[w].causes)
            continue;
        SW_TRY(sw_page_back(&pass->causes->sleuths[w], &reading->page));
        size_t places = reading->page.first_places.count ? reading->page.first_places.at[pass->causes->workers] : 0;
        reading->flags.count = 0;
        SW_EXTEND(reading->flags, places);
        SW_RESERVE(reading->costs, places * pass->costs.width + 1);
        SW_EACH (lane, reading->page.lanes) {
            pass->walkers[lane->location].first = lane->first;
            pass->walkers[lane->location].next = lane->end;
            *SW_PUSH(pass->awake) = lane->location;
        }
    }
    return NULL;
}

struct ending {
    double end_ns;
    uint32_t job, location;
    uint64_t finalized;
};

static int by_job_and_lateness(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    if (a->job != b->job)
        return SW_ORDER(a->job, b->job);
    if (a->finalized != b->finalized)
        return SW_ORDER(b->finalized, a->finalized);
    return a->end_ns != b->end_ns ? SW_ORDER(b->end_ns, a->end_ns) : SW_ORDER(a->location, b->location);
}

/* A job's path ends where MPI_Finalize is entered last; if it never is, with the last thread that is a process's first
 * or ends by itself. */
static void end_critical_paths(struct pass *pass)
{
    const struct sw_roster *roster = pass->causes->roster;
    SW_VEC(struct ending) endings = {0};
    for (uint32_t i = 0; i < roster->locations.count; i++) {
        const struct sw_follower *follower = &pass->causes->followers[i];
        const struct sw_member *member = &roster->members.at[roster->locations.at[i].member];
        if (follower->ended &&
            (follower->finalized || follower->track.timeline->returns || member->first_location == i))
            *SW_PUSH(endings) = (struct ending){follower->end_ns, member->info->job, i, follower->finalized};
    }
    SW_CREW_GATHER(pass->causes->crew, SW_TO_ALL, endings);
    SW_SORT(endings, by_job_and_lateness);
    SW_EACH (ending, endings)
        pass->walkers[ending->location].ends_path = ending == endings.at || ending[-1].job != ending->job;
    free(endings.at);
}

static struct sw_error *walk_back(struct pass *pass)
{
    struct sw_causes *causes = pass->causes;
    end_critical_paths(pass);
    while (causes->sleuths[sw_crew_rank(causes->crew)].spill.pages) {
        SW_TRY(sw_crew_agree(causes->crew, turn_back(pass)));
        do {
            while (pass->awake.count)
                walk(pass, pass->awake.at[--pass->awake.count]);
        } while (exchange_words(pass) || untie(pass));
    }
    for (uint32_t i = 0; i < causes->roster->locations.count; i++) {
        const struct sw_timeline *timeline = causes->followers[i].track.timeline;
        if (pass->walkers[i].on_path)
            leave_path(pass, i, timeline->init.location >= 0 ? timeline->init.enter_ns : timeline->start_ns);
    }
    return NULL;
}

struct sw_error *sw_causes_finish(struct sw_causes *causes, const struct sw_cause_taker *taker)
{
    struct pass pass = {causes, .walkers = sw_calloc(causes->roster->locations.count, sizeof *pass.walkers),
                        .readings = sw_calloc(causes->workers, sizeof *pass.readings),
                        .out = sw_parcels_new(causes->crew), .in = sw_parcels_new(causes->crew)};
    for (unsigned w = 0; w < causes->workers; w++) {
        if (causes->sleuths[w].causes)
            sw_take_splits(&causes->sleuths[w]);
        SW_EACH (location, causes->sleuths[w].locations)
            pass.walkers[*location] = (struct walker){.reading = &pass.readings[w], .worker = w};
    }
    sw_costs_init(&pass.costs, causes);
    pass.rates = sw_calloc(pass.costs.width, sizeof *pass.rates);
    struct sw_error *error = walk_back(&pass);
    if (!error)
        sw_costs_report(&pass.costs, taker);
    for (unsigned w = 0; w < causes->workers; w++) {
        SW_EACH (location, causes->sleuths[w].locations)
            sw_claims_release(&pass.walkers[*location].claims);
        SW_FREE(pass.readings[w].flags.at, pass.readings[w].costs.at);
    }
    sw_costs_release(&pass.costs);
    sw_parcels_free(causes->crew, pass.out);
    sw_parcels_free(causes->crew, pass.in);
    SW_FREE(pass.walkers, pass.readings, pass.awake.at, pass.rates);
    return error;
}

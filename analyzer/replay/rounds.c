/* Cuts the trace into windows of time with about the same number of events, from the index alone. Counts are whole
 * numbers, so that the processes of a crew can add theirs up in any order. */
#include "replay/state.h"

/* A round should fit the caches, yet give each location enough events to pay for a visit to it. The search for causes
 * doubles its data. */
enum { ROUND_EVENTS = 1 << 16, ROUND_EVENTS_A_LOCATION = 160 };
/* The run is cut into slices, and those with too many events again. */
enum { SLICES_A_ROUND = 8, LEAST_PIECES = 16, MOST_CUTS = 6 };

typedef SW_VEC(double) times;

static void count_location(const struct sw_location *location, const times *ends, uint64_t *counts)
{
    const struct sw_clock *clock = &location->actor->member->clock;
    const struct sw_thread *thread = location->place->thread;
    size_t slice = 0;
    for (const struct sw_chunk_info *chunk = thread->chunks; chunk < thread->chunks + thread->chunk_count; chunk++) {
        double begin = sw_clock_ns(clock, chunk->first_time), end = sw_clock_ns(clock, chunk->last_time) + 1;
        uint64_t counted = 0;
        for (; slice + 1 < ends->count && ends->at[slice] < end; slice++) {
            uint64_t before = (uint64_t)(chunk->count * fmax(ends->at[slice] - begin, 0) / fmax(end - begin, 1));
            counts[slice] += before - counted;
            counted = before;
        }
        counts[slice] += chunk->count - counted;
    }
}

static uint64_t *count_slices(const struct sw_replay *replay, const times *ends)
{
    uint64_t *counts = sw_calloc(ends->count, sizeof *counts);
    for (size_t i = 0; i < replay->roster->locations.count; i++)
        if (sw_replay_has(replay, i))
            count_location(&replay->locations[i], ends, counts);
    sw_crew_sum(replay->opts.crew, counts, ends->count);
    return counts;
}

/* False if no slice has too many. */
static bool cut(times *ends, const uint64_t *counts, double wanted)
{
    times finer = {0};
    for (size_t i = 0; i < ends->count; i++) {
        double begin = i ? ends->at[i - 1] : 0, length = ends->at[i] - begin, events = (double)counts[i];
        double pieces = events > 2 * wanted ? fmin(fmax(ceil(events / wanted), LEAST_PIECES), length) : 1;
        for (size_t piece = 1; (double)piece < pieces; piece++)
            *SW_PUSH(finer) = begin + length * (double)piece / pieces;
        *SW_PUSH(finer) = ends->at[i];
    }
    bool changed = finer.count > ends->count;
    free(ends->at);
    *ends = finer;
    return changed;
}

void sw_plan_rounds(struct sw_replay *replay)
{
    const struct sw_roster *roster = replay->roster;
    size_t least = replay->sink.segments ? ROUND_EVENTS / 2 : ROUND_EVENTS;
    size_t round = replay->opts.round_events ?: SW_MAX(least, ROUND_EVENTS_A_LOCATION * roster->members.count);
    replay->held_rounds = SW_MAX(SW_HOLD_ROUNDS, SW_HOLD_EVENTS / round);
    times ends = {0};
    *SW_PUSH(ends) = sw_roster_span_ns(roster) + 1;
    uint64_t *counts = count_slices(replay, &ends), events = 0;
    for (int cuts = 0; cuts < MOST_CUTS && cut(&ends, counts, fmax((double)round / SLICES_A_ROUND, 1)); cuts++) {
        free(counts);
        counts = count_slices(replay, &ends);
    }
    for (size_t i = 0; i + 1 < ends.count; i++)
        if ((events += counts[i]) >= round) {
            *SW_PUSH(replay->frontiers) = ends.at[i];
            events = 0;
        }
    *SW_PUSH(replay->frontiers) = INFINITY;
    SW_FREE(ends.at, counts);
}

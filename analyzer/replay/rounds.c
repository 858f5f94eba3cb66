/* Cuts the trace into windows of time with about the same number of events, from the index alone. */
#include "replay/state.h"

/* A round should fit the caches, yet give each location enough events to pay for a visit to it. */
enum { ROUND_EVENTS = 1 << 16, ROUND_EVENTS_A_LOCATION = 256 };

/* From this time on, events come faster by `rate` a nanosecond. */
struct change {
    double time_ns, rate;
};

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->time_ns != b->time_ns ? SW_ORDER(a->time_ns, b->time_ns) : SW_ORDER(a->rate, b->rate);
}

void sw_plan_rounds(struct sw_replay *replay)
{
    const struct sw_roster *roster = replay->roster;
    SW_VEC(struct change) changes = {0};
    SW_EACH (place, roster->locations) {
        const struct sw_clock *clock = &roster->members.at[place->member].clock;
        for (size_t i = 0; i < place->thread->chunk_count; i++) {
            const struct sw_chunk_info *chunk = &place->thread->chunks[i];
            double begin = sw_clock_ns(clock, chunk->first_time), end = sw_clock_ns(clock, chunk->last_time) + 1;
            double rate = chunk->count / fmax(end - begin, 1);
            *SW_PUSH(changes) = (struct change){begin, rate};
            *SW_PUSH(changes) = (struct change){end, -rate};
        }
    }
    SW_SORT(changes, by_time);

    size_t usual = SW_MAX(ROUND_EVENTS, ROUND_EVENTS_A_LOCATION * roster->members.count);
    double round = (double)(replay->opts.round_events ? replay->opts.round_events : usual);
    double now = 0, missing = round, most = 2 * (double)roster->event_count / round + 1;
    long double rate = 0;
    SW_EACH (change, changes) {
        /* `most` only guards against rounding in the rate. */
        while (rate * (change->time_ns - now) >= missing && (double)replay->frontiers.count < most) {
            now += (double)(missing / rate);
            *SW_PUSH(replay->frontiers) = now;
            missing = round;
        }
        missing = fmax(missing - (double)rate * (change->time_ns - now), 1e-3);
        now = change->time_ns;
        rate += change->rate;
    }
    *SW_PUSH(replay->frontiers) = INFINITY;
    free(changes.at);
}

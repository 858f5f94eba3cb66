#include "causes/track.h"

#include <math.h>

enum { SPARE_VERSIONS = 32, SEGMENTS_BACK = 64 };

void sw_track_init(struct sw_track *track, struct sw_timeline *timeline, struct sw_slate *slate)
{
    *track = (struct sw_track){timeline, slate, .at_ns = timeline->start_ns, .start.enter_ns = -INFINITY};
    sw_log_init(&track->log);
}

static inline void note(struct sw_track *track, uint32_t slot, double ns)
{
    *SW_PUSH(track->log.entries) = (struct sw_amount){slot, ns};
}

void sw_track_lengthen(struct sw_track *track, uint32_t slot, double ns)
{
    *SW_PUSH(track->stretch) = (struct sw_amount){SW_LOG_FIRST_SLOT + slot, ns};
}

/* Starts two epochs: one before the call's waits, and one after. */
static void close_mark(struct sw_track *track)
{
    sw_log_next_epoch(&track->log);
    SW_EACH (wait, track->mark_waits) {
        note(track, SW_LOG_FIRST_SLOT + wait->slot, -wait->ns);
        note(track, SW_LOG_WAITING, wait->ns);
        if (track->timeline->slots.at[wait->slot].level)
            note(track, SW_LOG_WAITING_IN_TEAMS, wait->ns);
        /* Polls may have waited for longer than the call lasts. */
        if (wait->ns > track->mark_leave_ns - track->mark_enter_ns)
            sw_track_lengthen(track, wait->slot, wait->ns - (track->mark_leave_ns - track->mark_enter_ns));
    }
    track->mark_waits.count = 0;
    sw_log_next_epoch(&track->log);
    track->in_mark = false;
}

/* Passes the segments that end before that time, which must not lie beyond a marked call. */
static inline void pass_plainly(struct sw_track *track, double before_ns)
{
    const struct sw_segment *segments = track->timeline->segments.at;
    size_t next = track->next_segment, count = track->timeline->segments.count;
    double at_ns = track->at_ns;
    while (next < count && segments[next].end_ns < before_ns) {
        SW_RESERVE(track->log.entries, track->log.entries.count + 1);
        struct sw_amount *entries = track->log.entries.at;
        size_t used = track->log.entries.count, end = SW_MIN(count, next + (track->log.entries.capacity - used));
        for (; next < end && segments[next].end_ns < before_ns; next++) {
            if (SW_LIKELY(segments[next].end_ns > at_ns && segments[next].slot != SW_NONE))
                entries[used++] =
                    (struct sw_amount){SW_LOG_FIRST_SLOT + segments[next].slot, segments[next].end_ns - at_ns};
            at_ns = SW_MAX(segments[next].end_ns, at_ns);
        }
        track->log.entries.count = used;
    }
    track->next_segment = next;
    track->at_ns = at_ns;
}

static inline void pass(struct sw_track *track, uint32_t slot, double end_ns)
{
    if (track->in_mark && end_ns > track->mark_leave_ns)
        close_mark(track);
    if (slot != SW_NONE)
        note(track, SW_LOG_FIRST_SLOT + slot, end_ns - track->at_ns);
    track->at_ns = end_ns;
}

/* Returns the first segment that it did not pass, or NULL. */
static inline const struct sw_segment *pass_segments(struct sw_track *track, double before_ns)
{
    const struct sw_timeline *timeline = track->timeline;
    for (; track->next_segment < timeline->segments.count && track->in_mark; track->next_segment++) {
        const struct sw_segment *segment = &timeline->segments.at[track->next_segment];
        if (segment->end_ns >= before_ns)
            return segment;
        if (segment->end_ns > track->at_ns)
            pass(track, segment->slot, segment->end_ns);
    }
    pass_plainly(track, before_ns);
    return track->next_segment < timeline->segments.count ? &timeline->segments.at[track->next_segment] : NULL;
}

void sw_track_advance(struct sw_track *track, double time_ns)
{
    const struct sw_segment *current = pass_segments(track, time_ns);
    if (current && time_ns > track->at_ns)
        pass(track, current->slot, time_ns);
    if (track->in_mark && time_ns >= track->mark_leave_ns && time_ns > track->mark_enter_ns)
        close_mark(track);
}

static inline struct sw_sums *sums_of(const struct sw_track *track)
{
    SW_EXTEND(track->slate->sums.by_slot, SW_LOG_FIRST_SLOT + track->timeline->slots.count);
    return &track->slate->sums;
}

static inline struct sw_waited take_waited(struct sw_sums *sums)
{
    return (struct sw_waited){sw_sums_take(sums, SW_LOG_WAITING), sw_sums_take(sums, SW_LOG_WAITING_IN_TEAMS)};
}

void sw_track_take_stretch(struct sw_track *track)
{
    struct sw_sums *sums = sums_of(track);
    size_t count = sw_log_end(&track->log) - track->stretch_position;
    if (track->stretch.count)
        sw_sums_add(sums, track->stretch.at, track->stretch.count);
    if (count)
        sw_sums_add(sums, track->log.entries.at + track->log.entries.count - count, count);
    take_waited(sums);
    sw_track_drop_stretch(track);
}

static int by_epoch(const void *a, const void *b) { return SW_ORDER(*(const uint64_t *)a, *(const uint64_t *)b); }

static void tidy(struct sw_track *track)
{
    SW_VEC(uint64_t) epochs = {0};
    *SW_PUSH(epochs) = 0;
    *SW_PUSH(epochs) = track->start.epoch;
    *SW_PUSH(epochs) = track->serial.epoch;
    for (const struct sw_marks *marks = track->teams; marks < track->teams + SW_TEAM_LEVELS; marks++) {
        *SW_PUSH(epochs) = marks->last.epoch;
        *SW_PUSH(epochs) = marks->before.epoch;
    }

    SW_EACH (marks, track->partners) {
        *SW_PUSH(epochs) = marks->last.epoch;
        *SW_PUSH(epochs) = marks->before.epoch;
    }
    SW_EACH (circle, track->circles) {
        *SW_PUSH(epochs) = circle->marks.last.epoch;
        *SW_PUSH(epochs) = circle->marks.before.epoch;
    }
    SW_SORT(epochs, by_epoch);
    sw_history_keep(&track->log.history, epochs.at, epochs.count);
    track->tidy_at =
        2 * track->log.history.versions + epochs.count + track->log.history.accounts.count + SPARE_VERSIONS;
    free(epochs.at);
}

void sw_track_settle(struct sw_track *track, double time_ns)
{
    pass_segments(track, time_ns);

    size_t kept = track->timeline->may_hold_locks ? SW_MIN(track->next_segment, SEGMENTS_BACK + 2) : 0;
    SW_SHIFT(track->timeline->segments, track->next_segment - kept);
    track->next_segment = kept;
    if (track->stretch_position < sw_log_kept_from(&track->log)) {
        sw_track_take_stretch(track);
        SW_WIPE(track->slate, slot, ns, ns != 0 ? sw_track_lengthen(track, slot, ns) : (void)0);
    }
    sw_log_trim(&track->log);
    if (track->log.history.versions > track->tidy_at)
        tidy(track);
}

static inline struct sw_waited since(struct sw_track *track, const struct sw_mark *mark)
{
    struct sw_sums *sums = sums_of(track);
    sw_log_since(&track->log, mark->epoch, sums, &track->slate->scratch);
    if (mark->tail_ns > 0 && mark->epoch <= track->log.epoch) {
        *SW_PUSH(sums->touched) = SW_LOG_FIRST_SLOT + mark->slot;
        sums->by_slot.at[SW_LOG_FIRST_SLOT + mark->slot] += mark->tail_ns;
    }
    return take_waited(sums);
}

struct sw_waited sw_track_since(struct sw_track *track, const struct sw_mark *mark) { return since(track, mark); }

static inline void open_mark(struct sw_track *track, const struct sw_site *call)
{
    if (track->in_mark && call->enter_ns >= track->mark_leave_ns && call->leave_ns > track->mark_leave_ns)
        close_mark(track); /* one of no length, right before this */
    if (!track->in_mark) {
        track->in_mark = true;
        track->mark_enter_ns = call->enter_ns;
        track->mark_leave_ns = call->leave_ns;
    }
}

/* The old mark's epoch stays in use. */
static inline void put_mark(struct sw_track *track, const struct sw_site *call, double tail_ns, bool before_waits,
                            struct sw_mark *mark)
{
    open_mark(track, call);
    tail_ns = tail_ns > 0 ? tail_ns : 0;
    *mark = (struct sw_mark){call->enter_ns, SW_MIN(tail_ns, call->leave_ns - call->enter_ns),
                             track->log.epoch + (before_waits ? 1 : 2), (uint32_t)call->path, before_waits};
    sw_log_use(&track->log, mark->epoch, 1);
}

void sw_track_mark(struct sw_track *track, const struct sw_site *call, double tail_ns, struct sw_mark *mark)
{
    sw_log_use(&track->log, mark->epoch, -1);
    put_mark(track, call, tail_ns, false, mark);
}

double sw_track_wait(struct sw_track *track, const struct sw_wait *wait)
{
    const struct sw_site *call = &wait->call;
    double until_ns = wait->cause.location < 0 ? call->enter_ns + wait->ns : wait->cause.time_ns;
    until_ns = SW_MIN(until_ns, call->leave_ns);
    double ns = track->mark_waits.count ? fmax(fmin(wait->ns, until_ns - track->waited_until_ns), 0) : wait->ns;
    open_mark(track, call);
    track->waited_until_ns = SW_MAX(track->waited_until_ns, until_ns);
    *SW_PUSH(track->mark_waits) = (struct sw_amount){(uint32_t)call->path, ns};
    SW_EXTEND(track->waiting_ns, (size_t)call->path + 1);
    track->waiting_ns.at[call->path] += ns;
    if (wait->cause.location >= 0)
        sw_track_drop_stretch(track);
    return ns;
}

void sw_track_look_back(const struct sw_track *track, double from_ns, double until_ns, sw_amounts *out)
{
    const struct sw_segment *segments = track->timeline->segments.at;
    out->count = 0;
    size_t end = SW_MIN(track->next_segment + 1, track->timeline->segments.count);
    while (end > 1 && segments[end - 2].end_ns >= until_ns)
        end--;
    for (size_t i = end; i-- > 0 && segments[i].end_ns > from_ns && end - i <= SEGMENTS_BACK;) {
        double ns = fmin(segments[i].end_ns, until_ns) - (i ? fmax(segments[i - 1].end_ns, from_ns) : from_ns);
        if (ns > 0 && segments[i].slot != SW_NONE)
            *SW_PUSH(*out) = (struct sw_amount){segments[i].slot, ns};
    }
}

/* Of the two marks, the one before this call, if it is later than `best`. */
static const struct sw_mark *improves(const struct sw_marks *marks, double enter_ns, const struct sw_mark *best)
{
    const struct sw_mark *mark = marks->last.enter_ns < enter_ns ? &marks->last : &marks->before;
    return mark->epoch > best->epoch && mark->enter_ns < enter_ns ? mark : NULL;
}

/* `partner`: the marks of the two alone, of the company's kind, or NULL. */
static inline const struct sw_mark *last_with(const struct sw_track *track, const struct sw_roster *roster,
                                              const struct sw_company *company, const struct sw_marks *partner,
                                              double enter_ns)
{
    const struct sw_mark *best = &track->start;
    int32_t other = company->other;
    for (unsigned level = 0; level < company->level; level++)
        best = improves(&track->teams[level], enter_ns, best) ?: best;
    uint64_t plain = company->aside || !partner ? sw_map_get(&track->partner_numbers, (uint32_t)other, false) : 0;
    if (plain)
        best = improves(&track->partners.at[plain - 1], enter_ns, best) ?: best;
    if (partner)
        best = improves(partner, enter_ns, best) ?: best;
    for (uint32_t next = track->newest_circle; next && track->circles.at[next - 1].marks.last.epoch > best->epoch;) {
        const struct sw_circle *circle = &track->circles.at[next - 1];
        const struct sw_mark *better = improves(&circle->marks, enter_ns, best);
        if (better && sw_roster_comm_contains(roster, circle->comm, roster->locations.at[other].member))
            best = better;
        next = circle->older;
    }
    return best;
}

/* Also makes the circle the newest. */
static struct sw_marks *marks_of_circle(struct sw_track *track, const struct sw_roster *roster, uint32_t comm)
{
    struct sw_map_entry *entry = sw_map_put(&track->circle_numbers, roster->comms.at[comm].circle, 0);
    if (!entry->value) {
        *SW_PUSH(track->circles) = (struct sw_circle){comm};
        entry->value = track->circles.count;
    }
    struct sw_circle *circles = track->circles.at, *circle = &circles[entry->value - 1];
    SW_MAKE_NEWEST(circles, track->newest_circle, (uint32_t)entry->value);
    return &circle->marks;
}

static inline struct sw_marks *marks_of_partner(struct sw_track *track, int32_t other, bool aside)
{
    struct sw_map_entry *entry = sw_map_put(&track->partner_numbers, (uint32_t)other, aside);
    if (!entry->value) {
        *SW_PUSH(track->partners) = (struct sw_marks){0};
        entry->value = track->partners.count;
    }
    return &track->partners.at[entry->value - 1];
}

/* NULL if the two meet as a part of more. */
static inline struct sw_marks *marks_of_two(struct sw_track *track, const struct sw_company *company)
{
    bool with_more = company->comm >= 0 || (company->comm == SW_WHOLE_TEAM && company->level);
    return with_more && !company->aside ? NULL : marks_of_partner(track, company->other, company->aside);
}

static inline void meet(struct sw_track *track, const struct sw_roster *roster, const struct sw_company *company,
                        struct sw_marks *marks, const struct sw_site *call, double tail_ns, bool before_waits)
{
    if (!marks)
        marks = company->comm >= 0 ? marks_of_circle(track, roster, (uint32_t)company->comm)
                                   : &track->teams[company->level - 1];
    if (marks->last.enter_ns != call->enter_ns) {
        sw_log_use(&track->log, marks->before.epoch, -1);
        marks->before = marks->last;
    } else {
        sw_log_use(&track->log, marks->last.epoch, -1);
    }
    put_mark(track, call, tail_ns, before_waits, &marks->last);
}

void sw_track_meet(struct sw_track *track, const struct sw_roster *roster, const struct sw_company *company,
                   const struct sw_site *call, double tail_ns)
{
    meet(track, roster, company, marks_of_two(track, company), call, tail_ns, false);
}

/* For a number above 0. nextafter() is a call. */
static inline double just_before(double ns)
{
    uint64_t bits;
    memcpy(&bits, &ns, sizeof bits);
    memcpy(&ns, &(uint64_t){bits - 1}, sizeof ns);
    return ns;
}

struct sw_reunion sw_track_meet_again(struct sw_track *track, const struct sw_roster *roster,
                                      const struct sw_company *company, const struct sw_site *call, double tail_ns,
                                      bool before_waits)
{
    struct sw_marks *partner = marks_of_two(track, company);
    const struct sw_mark *start = last_with(track, roster, company, partner, call->enter_ns);
    struct sw_reunion reunion = {since(track, start), start->enter_ns};
    if (start->before_waits)
        reunion.start_ns = start->enter_ns > 0 ? just_before(start->enter_ns) : nextafter(start->enter_ns, -INFINITY);
    meet(track, roster, company, partner, call, tail_ns, before_waits);
    return reunion;
}

void sw_track_release(struct sw_track *track)
{
    sw_log_release(&track->log);
    SW_FREE(track->stretch.at, track->circle_numbers.entries, track->mark_waits.at, track->waiting_ns.at,
            track->partner_numbers.entries, track->partners.at, track->circles.at);
}

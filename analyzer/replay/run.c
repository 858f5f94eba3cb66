/* Takes the workers through the rounds. */
#include "replay/state.h"

#define EACH_ACTOR(actor, worker)                                                                                      \
    for (struct sw_actor *actor = (worker)->replay->actors + (worker)->first_actor;                                    \
         actor < (worker)->replay->actors + (worker)->end_actor; actor++)                                              \
        if (actor->member)

/* As a worker's note at a meeting. */
#define FAILED (-INFINITY)

enum { LEAST_LOCATIONS_TO_SHELVE = 1024 };

static void take_mail(struct sw_worker *worker, double frontier_ns, double horizon_ns)
{
    sw_take_sends(worker);
    SW_EACH_ARRIVED (struct sw_arrival, arrival, from, worker->arrivals)
        sw_take_arrival(worker, arrival);
    sw_take_board(worker);
    sw_expire_instances(worker, horizon_ns);
    sw_answer_questions(worker, frontier_ns);
}

static void take_answers(struct sw_worker *worker)
{
    struct sw_actor *actors = worker->replay->actors;
    SW_EACH_ARRIVED (struct sw_answer, answer, from, worker->answers)
        sw_take_answer(&actors[answer->member], answer->transfer, &answer->site);
    SW_EACH_ARRIVED (struct sw_summary, summary, from, worker->summaries)
        sw_take_summary(&actors[summary->member], summary->attendance, &summary->record);
}

static double meet(struct sw_worker *worker, enum sw_meeting_point point, double note)
{
    return sw_office_meet(worker->replay->office, worker->index, point, worker->error ? FAILED : note);
}

void sw_take_mail(struct sw_worker *worker, double frontier_ns, double horizon_ns)
{
    meet(worker, SW_MID_ROUND, 0);
    take_mail(worker, frontier_ns, horizon_ns);
}

void sw_take_answers(struct sw_worker *worker)
{
    meet(worker, SW_END_OF_ROUND, 0);
    take_answers(worker);
}

static double frontier_of(const struct sw_replay *replay, size_t round)
{
    return round < replay->frontiers.count ? replay->frontiers.at[round] : INFINITY;
}

/* Calls that ended before this are given up. */
static double horizon_of(const struct sw_replay *replay, size_t round)
{
    if (frontier_of(replay, round) == INFINITY)
        return INFINITY;
    return round >= replay->held_rounds ? replay->frontiers.at[round - replay->held_rounds] : -INFINITY;
}

static bool leads(const struct sw_worker *worker) { return worker->index == sw_crew_rank(worker->replay->opts.crew); }

/* Delivers the round before and reads this one, a process at a time so that its state is in the cache for both. Returns
 * the time before which all of the worker's calls have now been delivered. */
static double deliver_and_read(struct sw_worker *worker, size_t round)
{
    struct sw_replay *replay = worker->replay;
    double settled_ns = INFINITY;
    take_answers(worker);
    EACH_ACTOR (actor, worker) {
        sw_mark_overtaking_sends(actor);
        for (size_t i = 0; round > 0 && i < actor->threads.count; i++)
            sw_deliver_calls(actor->threads.at[i], frontier_of(replay, round - 1), horizon_of(replay, round - 1));
        sw_read_actor(actor, frontier_of(replay, round));
        SW_EACH (thread, actor->threads)
            if ((*thread)->calls.count)
                settled_ns = fmin(settled_ns, (*thread)->calls.at[0].enter_ns);
        if (actor->lives.origins.count)
            settled_ns = fmin(settled_ns, sw_first_unstarted_ns(&actor->lives));
    }
    return settled_ns;
}

/* Threads see each other's `finished` anyway. */
static void tell_who_has_finished(struct sw_worker *worker)
{
    struct sw_replay *replay = worker->replay;
    SW_VEC(uint32_t) news = {0};
    EACH_ACTOR (actor, worker)
        if (replay->finished[actor->index] && !replay->silent[actor->index])
            *SW_PUSH(news) = actor->index;
    SW_CREW_GATHER(replay->opts.crew, SW_TO_ALL, news);
    SW_EACH (member, news) {
        replay->silent[*member] = true;
        if (!replay->actors[*member].member)
            replay->finished[*member] = true;
    }
    free(news.at);
}

/* One worker does this for its process, while the others touch only their mail. */
static struct sw_error *end_round(struct sw_replay *replay, double settled_ns, bool is_last)
{
    if (replay->sink.segments || is_last)
        sw_name_gaps(replay);
    if (is_last)
        sw_refine_slots(replay);
    return replay->sink.round ? replay->sink.round(replay->sink.context, settled_ns) : NULL;
}

/* False if some worker has failed. All stop at the same meeting. */
static bool run_round(struct sw_worker *worker, size_t round)
{
    struct sw_replay *replay = worker->replay;
    const struct sw_sink *sink = &replay->sink;
    double settled_ns = meet(worker, SW_MID_ROUND, deliver_and_read(worker, round));
    if (settled_ns == FAILED)
        return false;
    tell_who_has_finished(worker);
    if (round < replay->frontiers.count)
        take_mail(worker, frontier_of(replay, round), horizon_of(replay, round));
    if (round > 0) {
        settled_ns = fmax(fmin(settled_ns, frontier_of(replay, round - 1)), horizon_of(replay, round - 1));
        if (leads(worker))
            worker->error = end_round(replay, settled_ns, round == replay->frontiers.count);
        if (sink->post && !worker->error)
            worker->error = sink->post(sink->context, worker->index, settled_ns);
    }
    if (meet(worker, SW_END_OF_ROUND, 0) == FAILED)
        return false;
    if (round > 0 && sink->follow)
        sink->follow(sink->context, worker->index);
    return true;
}

static void *work(void *argument)
{
    struct sw_worker *worker = argument;
    struct sw_replay *replay = worker->replay;
    pthread_mutex_lock(&replay->start_gate);
    pthread_mutex_unlock(&replay->start_gate);
    if (replay->start_failed)
        return NULL;
    for (size_t round = 0; round <= replay->frontiers.count; round++) {
        if (worker->index == 0 && replay->opts.progress)
            replay->opts.progress(replay->opts.progress_context, (double)round / (double)replay->frontiers.count);
        if (!run_round(worker, round))
            return NULL;
    }
    if (replay->sink.post) {
        meet(worker, SW_MID_ROUND, 0);
        worker->error = replay->sink.post(replay->sink.context, worker->index, INFINITY);
        meet(worker, SW_END_OF_ROUND, 0);
    }
    EACH_ACTOR (actor, worker) {
        SW_EACH (thread, actor->threads)
            sw_deliver_profile(*thread);
        worker->counts.unmatched_sends += actor->open_sends.count;
        worker->counts.open_requests += sw_drop_requests(actor);
    }
    return NULL;
}

static struct sw_error *run_workers(struct sw_replay *replay)
{
    unsigned started = 1, threads = replay->opts.crew ? 1 : replay->opts.workers;
    int failure = 0;
    pthread_mutex_lock(&replay->start_gate);
    while (started < threads &&
           !(failure = pthread_create(&replay->workers[started].thread, NULL, work, &replay->workers[started])))
        started++;
    replay->start_failed = failure != 0;
    pthread_mutex_unlock(&replay->start_gate);
    work(&replay->workers[sw_crew_rank(replay->opts.crew)]);
    for (unsigned w = 1; w < started; w++)
        pthread_join(replay->workers[w].thread, NULL);
    return failure ? sw_error_new("cannot start %u threads: %s; try a smaller -j", threads, strerror(failure)) : NULL;
}

struct sw_error *sw_replay_run(struct sw_replay *replay, const struct sw_sink *sink, struct sw_replay_counts *counts)
{
    enum { COUNTS = sizeof *counts / sizeof(uint64_t) };
    replay->sink = *sink;
    for (unsigned w = 0; w < replay->opts.workers; w++)
        replay->workers[w].wanted = sink->wanted;
    for (size_t i = 0; i < replay->roster->locations.count; i++)
        if (sw_replay_has(replay, i)) {
            replay->locations[i].keeps_segments = sink->segments;
            replay->locations[i].sifts = sink->sent;
            replay->locations[i].keeps_visits = sink->wanted >> SW_ON_call & 1;
        }
    replay->shelves = replay->roster->locations.count >= LEAST_LOCATIONS_TO_SHELVE;
    sw_plan_rounds(replay);
    struct sw_error *error = run_workers(replay);
    uint64_t sums[COUNTS] = {0}, own[COUNTS];
    for (struct sw_worker *worker = replay->workers; worker < replay->workers + replay->opts.workers; worker++) {
        memcpy(own, &worker->counts, sizeof own);
        for (size_t i = 0; i < COUNTS; i++)
            sums[i] += own[i];
        if (error)
            sw_error_free(worker->error);
        else
            error = worker->error;
    }
    sw_crew_sum(replay->opts.crew, sums, COUNTS);
    memcpy(counts, sums, sizeof sums);
    return sw_crew_agree(replay->opts.crew, error);
}

/* Makes a replay, shares the processes out among its workers, and frees it. */
#include <sys/resource.h>

#include "replay/state.h"
#include "sketch.h"

enum { MOST_WORKERS = 256, MOST_OPEN_FILES = 128 };

static void assign_actors(struct sw_replay *replay)
{
    const struct sw_roster *roster = replay->roster;
    size_t count = roster->members.count, workers = replay->opts.workers, next = 0;
    double done = 0;
    for (size_t w = 0; w < workers; w++) {
        double share = (double)roster->event_count * (double)(w + 1) / (double)workers;
        for (size_t first = next; next + (workers - 1 - w) < count; next++) {
            const struct sw_member *member = &roster->members.at[next];
            double events = 0;
            for (size_t i = 0; i < member->info->thread_count; i++)
                events += (double)member->info->threads[i].event_count;
            if (next > first && w + 1 < workers && done + events / 2 > share)
                break;
            done += events;
            replay->owners[next] = (uint16_t)w;
        }
    }
}

static unsigned open_files_a_worker(unsigned workers)
{
    struct rlimit limit = {MOST_OPEN_FILES};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)SW_MIN(limit.rlim_cur / 2, MOST_OPEN_FILES) / workers;
}

struct sw_location sw_new_location(struct sw_replay *replay, size_t index)
{
    const struct sw_place *place = &replay->roster->locations.at[index];
    const struct sw_member *member = &replay->roster->members.at[place->member];
    double start_ns = sw_clock_ns(&member->clock, place->thread->chunks[0].first_time);
    return (struct sw_location){{.master = -1, .start_ns = start_ns, .init = SW_NO_SITE, .finalize = SW_NO_SITE},
                                &replay->actors[place->member],
                                place,
                                (int32_t)index,
                                member->rank,
                                .now_ns = start_ns,
                                .late_send_ns = -INFINITY,
                                .open_meeting = SW_NONE};
}

void sw_find_vacancy(struct sw_actor *actor)
{
    while (actor->vacancy < actor->vacancies.count && !actor->vacancies.at[actor->vacancy])
        actor->vacancy++;
    if (actor->vacancy == actor->vacancies.count) {
        *SW_PUSH(actor->vacancies) = UINT64_MAX;
        SW_RESERVE(actor->transfers, 64 * actor->vacancies.count);
    }
}

static void hire_workers(struct sw_replay *replay, unsigned open_files)
{
    struct sw_office *office = replay->office;
    unsigned sends = sw_office_open_port(office, sizeof(struct sw_send_mail), SW_MID_ROUND);
    unsigned arrivals = sw_office_open_port(office, sizeof(struct sw_arrival), SW_MID_ROUND);
    unsigned signals = sw_office_open_port(office, sizeof(struct sw_signal), SW_MID_ROUND);
    unsigned questions = sw_office_open_port(office, sizeof(struct sw_question), SW_MID_ROUND);
    unsigned answers = sw_office_open_port(office, sizeof(struct sw_answer), SW_END_OF_ROUND);
    unsigned summaries = sw_office_open_port(office, sizeof(struct sw_summary), SW_END_OF_ROUND);
    replay->workers = sw_calloc(replay->opts.workers, sizeof *replay->workers);
    for (unsigned w = 0; w < replay->opts.workers; w++)
        if (sw_office_has(office, w))
            replay->workers[w] = (struct sw_worker){replay,
                                                    w,
                                                    .decoder = sw_decoder_new(open_files),
                                                    .sends = sw_office_port(office, w, sends),
                                                    .arrivals = sw_office_port(office, w, arrivals),
                                                    .signals = sw_office_port(office, w, signals),
                                                    .questions = sw_office_port(office, w, questions),
                                                    .answers = sw_office_port(office, w, answers),
                                                    .summaries = sw_office_port(office, w, summaries),
                                                    .batch = SW_NEW(struct sw_batch)};
}

static void add_actor(struct sw_replay *replay, uint32_t index)
{
    struct sw_worker *worker = &replay->workers[replay->owners[index]];
    const struct sw_member *member = &replay->roster->members.at[index];
    worker->first_actor = worker->end_actor ? worker->first_actor : index;
    worker->end_actor = index + 1;
    replay->actors[index] = (struct sw_actor){member, worker, index};
    for (size_t i = member->first_location; i < member->first_location + member->info->thread_count; i++) {
        replay->locations[i] = sw_new_location(replay, i);
        *SW_PUSH(replay->actors[index].threads) = &replay->locations[i];
    }
}

struct sw_replay *sw_replay_new(const struct sw_roster *roster, struct sw_calltree *tree, const struct sw_cube *cube,
                                const struct sw_replay_opts *opts)
{
    struct sw_replay *replay = SW_NEW(struct sw_replay);
    *replay = (struct sw_replay){roster, tree, cube, *opts, .start_gate = PTHREAD_MUTEX_INITIALIZER};
    size_t members = roster->members.count;
    unsigned threads = (unsigned)SW_MIN(SW_MIN(opts->workers, MOST_WORKERS), members);
    threads = opts->crew ? 1 : SW_MAX(SW_MIN(threads, open_files_a_worker(1)), 1);
    replay->office = sw_office_new(opts->crew, threads);
    replay->opts.workers = sw_office_workers(replay->office);
    replay->actors = sw_calloc(members, sizeof *replay->actors);
    replay->finished = sw_calloc(members, sizeof *replay->finished);
    replay->silent = sw_calloc(members, sizeof *replay->silent);
    replay->owners = sw_calloc(members, sizeof *replay->owners);
    replay->locations = sw_calloc(roster->locations.count, sizeof *replay->locations);
    hire_workers(replay, open_files_a_worker(threads));
    for (size_t i = 0; opts->crew && i < members; i++)
        replay->owners[i] = (uint16_t)sw_process_reader(roster->members.at[i].process);
    if (!opts->crew)
        assign_actors(replay);
    for (uint32_t i = 0; i < members; i++)
        if (sw_office_has(replay->office, replay->owners[i]))
            add_actor(replay, i);
    return replay;
}

const struct sw_roster *sw_replay_roster(const struct sw_replay *replay) { return replay->roster; }

const struct sw_cube *sw_replay_cube(const struct sw_replay *replay) { return replay->cube; }

struct sw_crew *sw_replay_crew(const struct sw_replay *replay) { return replay->opts.crew; }

struct sw_office *sw_replay_office(const struct sw_replay *replay) { return replay->office; }

unsigned sw_replay_owner(const struct sw_replay *replay, size_t location)
{
    return replay->owners[replay->roster->locations.at[location].member];
}

bool sw_replay_has(const struct sw_replay *replay, size_t location) { return replay->locations[location].actor; }

bool sw_replay_has_member(const struct sw_replay *replay, size_t member) { return replay->actors[member].member; }

unsigned sw_replay_workers(const struct sw_replay *replay) { return replay->opts.workers; }

struct sw_timeline *sw_replay_timeline(struct sw_replay *replay, size_t location)
{
    return &replay->locations[location].timeline;
}

static void release_location(struct sw_location *location)
{
    sw_release_chunk(location);
    SW_FREE(location->timeline.slots.at, location->timeline.segments.at, location->stack.at,
            location->slots_by_node.entries, location->gaps.entries, location->slots_by_path.at, location->pending.at,
            location->calls.at, location->steps.at, location->raws.at, location->marks.at, location->seats.at,
            location->timeline.handovers.at, location->timeline.dependencies.at, location->timeline.counts.at,
            location->timeline.sends.at);
    sw_release_tallies(&location->tallies);
}

static void release_actor(struct sw_actor *actor)
{
    SW_EACH (window, actor->windows)
        SW_FREE(window->accesses.at, window->accessed.entries, window->locks.entries);
    SW_FREE(actor->sends.at, actor->requests.at, actor->transfers.at, actor->open_sends.at, actor->channels.entries,
            actor->attendances.at, actor->free_attendances.at, actor->meetings.at, actor->windows.at, actor->threads.at,
            actor->undecided.at, actor->vacancies.at);
    sw_release_lives(&actor->lives);
}

static void release_worker(struct sw_worker *worker)
{
    SW_EACH (instance, worker->instances)
        free(instance->arrivals.at);
    sw_decoder_free(worker->decoder);
    sw_chunk_release(&worker->whole);
    SW_FREE(worker->batch, worker->packed.at, worker->request_ends.at, worker->instance_numbers.entries,
            worker->instances.at, worker->free_instances.at, worker->seats.at, worker->accesses.at,
            worker->board.signals.at, worker->board.questions.at);
}

void sw_replay_free(struct sw_replay *replay)
{
    if (!replay)
        return;
    for (size_t i = 0; i < replay->roster->locations.count; i++)
        release_location(&replay->locations[i]);
    for (size_t i = 0; i < replay->roster->members.count; i++)
        release_actor(&replay->actors[i]);
    for (unsigned w = 0; w < replay->opts.workers; w++)
        release_worker(&replay->workers[w]);
    sw_office_free(replay->office);
    SW_FREE(replay->locations, replay->actors, replay->workers, replay->finished, replay->silent, replay->owners,
            replay->frontiers.at, replay->gap_names.entries, replay);
}

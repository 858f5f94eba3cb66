#include "live/job.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/utsname.h>
#include <time.h>

#include "clock/clock.h"
#include "clock/steps.h"

/* A collector writes once a second. A file that has not grown for longer no longer holds the others up. */
#define SILENT_S 1.5
/* A failed exec goes on after an end block. */
#define SETTLED_S 0.2
/* How long the first ranks of a job wait for the next, and a process without a rank for MPI_Init. */
#define RANKS_WAIT_S 2.0
#define RANK_WAIT_S 0.5
/* How long after the last process another may start, if `record` has not been seen to end. */
#define NEXT_JOB_WAIT_S 10.0
/* An event is stamped before it is stored, and its call's end may be on the way. */
#define UNSURE_NS 0.15e9

enum { KEPT_CHUNKS = 64 }; /* of each thread, for the explanation of a hang */

typedef SW_VEC(const struct sw_process *) process_list;

const char *sw_life_name(enum sw_life life) { return (const char *[]){"running", "silent", "ended", "killed"}[life]; }

double sw_monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct sw_live_job *sw_live_job_new(const char *directory, const char *symbol_path, bool skips,
                                    const struct sw_sink *sink)
{
    struct sw_live_job *job = SW_NEW(struct sw_live_job);
    *job = (struct sw_live_job){sw_growing_new(directory), sw_cube_new(), .skips = skips};
    job->roster = sw_roster_new(sw_growing_trace(job->growing));
    job->tree = sw_calltree_follow(job->roster->trace, symbol_path, job->cube);
    job->follower = sw_follower_new(job->roster, job->tree, job->cube, sink);
    return job;
}

void sw_live_job_free(struct sw_live_job *job)
{
    if (!job)
        return;
    sw_follower_free(job->follower);
    sw_calltree_free(job->tree);
    sw_roster_free(job->roster);
    sw_cube_free(job->cube);
    sw_growing_free(job->growing);
    SW_FREE(job->processes.at, job->first_seen.entries, job);
}

char *sw_live_process_name(const struct sw_live_job *job, uint32_t member)
{
    const struct sw_process_info *info = job->roster->members.at[member].info;
    if (*sw_process_fact(job->roster->members.at[member].process, "attached"))
        return sw_format("%s %u", info->def.program, info->def.pid);
    return info->def.rank < 0            ? sw_format("process %u", info->def.pid)
           : job->roster->jobs.count > 1 ? sw_format("job %u rank %d", info->job + 1, info->def.rank)
                                         : sw_format("rank %d", info->def.rank);
}

bool sw_process_is_recorded(const struct sw_process *process)
{
    return sw_process_info(process)->def.pid && sw_process_info(process)->epoch_ns;
}

bool sw_process_is_gone(const struct sw_growing *growing, const struct sw_process *process)
{
    const struct sw_process_def *def = &sw_process_info(process)->def;
    struct utsname system;
    if (sw_growing_is_wrapped_up(growing, process))
        return true;
    return sw_process_is_recorded(process) && def->pid <= INT32_MAX && uname(&system) == 0 &&
           strcmp(system.nodename, def->host) == 0 && kill((pid_t)def->pid, 0) != 0 && errno == ESRCH;
}

static void shed(struct sw_live_job *job)
{
    const struct sw_roster *roster = job->roster;
    SW_AUTOFREE uint64_t *needed = sw_calloc(roster->members.count, sizeof *needed);
    for (size_t i = 0; i < roster->members.count; i++)
        needed[i] = sw_growing_known_ticks(roster->members.at[i].process, &(bool){0});
    for (size_t i = 0; i < roster->locations.count; i++) {
        const struct sw_place *place = &roster->locations.at[i];
        size_t count = sw_follower_shed(job->follower, i, KEPT_CHUNKS, &needed[place->member]);
        if (count)
            sw_growing_forget_chunks(job->growing, roster->members.at[place->member].process, place->thread_id, count);
        /* The requests of the chunks that are kept may be asked about too. */
        needed[place->member] = SW_MIN(needed[place->member], place->thread->chunk_count >= KEPT_CHUNKS
                                                                  ? place->thread->chunks[0].first_time
                                                                  : place->thread->last_time);
    }
    for (size_t i = 0; i < roster->members.count; i++)
        sw_growing_forget_outcomes(job->growing, roster->members.at[i].process, needed[i]);
}

static bool has_ended(enum sw_life life) { return life == SW_LIFE_ENDED || life == SW_LIFE_KILLED; }

/* A converter may write one thread after the other, so that a new one begins in what has been replayed. */
static bool has_early_thread(const struct sw_member *member, const struct sw_live_process *was)
{
    bool beats;
    sw_growing_known_ticks(member->process, &beats);
    for (size_t i = was->threads; !beats && i < member->info->thread_count; i++)
        if (sw_clock_ns(&member->clock, member->info->threads[i].chunks[0].first_time) < was->known_ns)
            return true;
    return false;
}

/* Whether a member is no longer what it was replayed as. */
static bool has_changed(const struct sw_live_job *job, bool takes_unranked)
{
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct sw_live_process *was = &job->processes.at[i];
        const struct sw_process_info *is = job->roster->members.at[i].info;
        if (is->def.rank != was->world_rank || (is->def.rank < 0 ? !takes_unranked : is->job != was->job) ||
            (has_ended(was->life) && is->file_size != was->file_size) ||
            has_early_thread(&job->roster->members.at[i], was))
            return true;
    }
    return false;
}

static double known_for_s(struct sw_live_job *job, const struct sw_process *process)
{
    struct sw_map_entry *entry = sw_map_put(&job->first_seen, (uintptr_t)process, 0);
    if (!entry->value)
        entry->value = (uint64_t)(job->refreshed_s * 1e6) + 1;
    return fmax(job->refreshed_s - (double)entry->value / 1e6, sw_growing_silence_s(job->growing, process));
}

/* The processes from `first` on that begin together: the ranks of a job, or one without a rank. Returns the index after
 * them, and adds those with events to `ready` unless it is better to wait. */
static size_t consider(struct sw_live_job *job, size_t first, size_t analyzed, process_list *ready)
{
    const struct sw_trace *trace = job->roster->trace;
    const struct sw_process_info *lead = sw_process_info(sw_trace_process(trace, first));
    size_t before = ready->count, end = first;
    double newest_s = INFINITY;
    for (; end < analyzed; end++) {
        const struct sw_process *process = sw_trace_process(trace, end);
        const struct sw_process_info *info = sw_process_info(process);
        if (end > first && (info->def.rank < 0 || info->job != lead->job))
            break;
        newest_s = fmin(newest_s, known_for_s(job, process));
        if (info->thread_count || info->complete)
            *SW_PUSH(*ready) = process;
    }
    bool whole = lead->def.rank < 0 ? lead->complete : ready->count - before >= lead->def.world_size;
    if (!whole && job->outside != SW_OUTSIDE_OVER && newest_s < (lead->def.rank < 0 ? RANK_WAIT_S : RANKS_WAIT_S))
        ready->count = before;
    return end;
}

/* Finds the processes to add. False if one of them is a late rank of a job that has begun without it. */
static bool find_newcomers(struct sw_live_job *job, size_t analyzed, process_list *ready)
{
    const struct sw_roster *roster = job->roster;
    struct sw_map members = {0};
    SW_EACH (member, roster->members)
        sw_map_put(&members, (uintptr_t)member->process, 0)->value = 1;
    bool in_time = true;
    for (size_t i = 0; i < analyzed;) {
        const struct sw_process *process = sw_trace_process(roster->trace, i);
        const struct sw_process_info *info = sw_process_info(process);
        bool is_member = sw_map_get(&members, (uintptr_t)process, 0);
        bool has_begun = info->def.rank >= 0 && info->job < roster->jobs.count;
        in_time &= is_member || !has_begun || !info->thread_count;
        i = is_member || has_begun ? i + 1 : consider(job, i, analyzed, ready);
    }
    sw_map_release(&members);
    size_t events = 0;
    SW_EACH (process, *ready)
        events += sw_process_info(*process)->thread_count;
    if (!events && !roster->members.count) /* the first event is the clocks' origin */
        ready->count = 0;
    return in_time;
}

/* Each host's clock counts from its boot. Without a whole run to fit them to, they are only aligned. */
static void align_clocks(struct sw_roster *roster, size_t first)
{
    if (!sw_clocks_differ(roster))
        return;
    if (first == 0) {
        sw_align_starts(roster, true);
        sw_roster_zero_clocks(roster);
        return;
    }
    for (struct sw_member *member = roster->members.at + first; member < roster->members.at + roster->members.count;
         member++) {
        const struct sw_member *model = roster->members.at;
        while (model->host != member->host)
            model++;
        bool is_new_host = model == member;
        model = is_new_host ? roster->members.at : model;
        member->clock.offset_ns = model->clock.offset_ns;
        if (is_new_host && member->info->epoch_ns && model->info->epoch_ns)
            member->clock.offset_ns += (double)((long double)member->info->epoch_ns - model->info->epoch_ns);
    }
}

static void admit(struct sw_live_job *job, const process_list *ready)
{
    struct sw_roster *roster = job->roster;
    size_t first = roster->members.count;
    sw_roster_grow(roster, ready->at, ready->count);
    if (ready->count)
        align_clocks(roster, first);
    SW_EACH (process, *ready) {
        const struct sw_process_info *info = sw_process_info(*process);
        *SW_PUSH(job->processes) =
            (struct sw_live_process){.known_ns = -INFINITY, .world_rank = info->def.rank, .job = info->job};
    }
    for (size_t i = 0; i < roster->members.count; i++)
        sw_calltree_grow(job->tree, i, roster->members.at[i].process);
    sw_follower_grow(job->follower, job->skips && first == 0);
}

static enum sw_life life_of(const struct sw_live_job *job, const struct sw_member *member)
{
    double silence_s = sw_growing_silence_s(job->growing, member->process);
    if (job->outside == SW_OUTSIDE_OVER)
        return member->info->complete ? SW_LIFE_ENDED : SW_LIFE_KILLED;
    if (member->info->complete || *sw_process_fact(member->process, "stopped"))
        return silence_s >= SETTLED_S ? SW_LIFE_ENDED : SW_LIFE_RUNNING;
    if (silence_s < SILENT_S)
        return SW_LIFE_RUNNING;
    if (sw_process_is_gone(job->growing, member->process))
        return SW_LIFE_KILLED;
    return silence_s < SILENT_S + sw_growing_pause_s(member->process) ? SW_LIFE_RUNNING : SW_LIFE_SILENT;
}

static void look_at_lives(struct sw_live_job *job)
{
    double slowest_ns = INFINITY;
    for (uint32_t i = 0; i < job->processes.count; i++) {
        const struct sw_member *member = &job->roster->members.at[i];
        struct sw_live_process *process = &job->processes.at[i];
        bool beats;
        process->life = has_ended(process->life) ? process->life : life_of(job, member);
        process->file_size = member->info->file_size;
        process->threads = member->info->thread_count;
        double known_ns = floor(sw_clock_ns(&member->clock, sw_growing_known_ticks(member->process, &beats)));
        process->known_ns = fmax(process->known_ns, known_ns - (beats ? UNSURE_NS : 0));
        if (process->life == SW_LIFE_RUNNING)
            slowest_ns = fmin(slowest_ns, process->known_ns);
        sw_follower_know(job->follower, i, process->known_ns, has_ended(process->life));
    }
    job->runs = slowest_ns < INFINITY;
    job->edge_ns = job->runs ? fmax(slowest_ns, 0) : sw_roster_span_ns(job->roster);
}

static bool is_ending(const struct sw_live_job *job)
{
    if (job->outside)
        return job->outside == SW_OUTSIDE_OVER;
    SW_EACH (member, job->roster->members)
        if (!member->info->complete && !sw_process_is_gone(job->growing, member->process))
            return false;
    return true;
}

static bool is_over(const struct sw_live_job *job, size_t analyzed)
{
    bool wrapped_up = true, recorded = false;
    for (size_t i = 0; i < job->processes.count; i++) {
        if (!has_ended(job->processes.at[i].life))
            return false;
        wrapped_up &= sw_growing_is_wrapped_up(job->growing, job->roster->members.at[i].process);
        recorded |= sw_process_is_recorded(job->roster->members.at[i].process);
    }
    double quiet_s = sw_growing_quiet_s(job->growing);
    if (job->outside)
        return job->outside == SW_OUTSIDE_OVER && job->processes.count;
    if (job->processes.count < analyzed && quiet_s < NEXT_JOB_WAIT_S)
        return false;
    return job->processes.count && (wrapped_up || quiet_s >= (recorded ? NEXT_JOB_WAIT_S : SETTLED_S));
}

struct sw_error *sw_live_job_refresh(struct sw_live_job *job, bool *stale)
{
    const struct sw_trace *trace = job->roster->trace;
    shed(job);
    job->refreshed_s = sw_monotonic_s();
    SW_TRY(sw_growing_refresh(job->growing, stale));
    if (*stale)
        return NULL;
    size_t analyzed = sw_count_analyzed(trace);
    process_list ready = {0};
    *stale = has_changed(job, analyzed == sw_trace_process_count(trace)) || !find_newcomers(job, analyzed, &ready);
    if (!*stale) {
        admit(job, &ready);
        look_at_lives(job);
        job->ending = is_ending(job);
        job->over = is_over(job, analyzed);
    }
    free(ready.at);
    return NULL;
}

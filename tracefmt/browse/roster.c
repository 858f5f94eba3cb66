#include "browse/roster.h"

#include <math.h>

#include "util/map.h"

uint32_t sw_roster_member(const struct sw_roster *roster, uint32_t job, int32_t world_rank)
{
    if (job >= roster->jobs.count || (size_t)world_rank >= roster->jobs.at[job].members.count)
        return SW_NONE;
    return roster->jobs.at[job].members.at[world_rank] - 1;
}

static int by_number(const void *a, const void *b) { return SW_ORDER(*(const uint64_t *)a, *(const uint64_t *)b); }

static int by_high_half(const void *a, const void *b)
{
    return SW_ORDER(*(const uint64_t *)a >> 32, *(const uint64_t *)b >> 32);
}

uint32_t sw_party_find(const struct sw_party *party, int32_t world_rank)
{
    if ((uint32_t)world_rank < party->size &&
        party->by_rank[world_rank] >> 32 == (uint32_t)world_rank) /* as in a world */
        return (uint32_t)party->by_rank[world_rank];
    uint64_t key = sw_pair((uint32_t)world_rank, 0);
    const uint64_t *found = bsearch(&key, party->by_rank, party->size, sizeof key, by_high_half);
    return found ? (uint32_t)*found : SW_NONE;
}

const struct sw_party *sw_roster_peers(const struct sw_roster *roster, const struct sw_member *member, uint32_t scope)
{
    if (scope >= member->comms.count || member->comms.at[scope].comm == SW_NONE)
        return NULL;
    const uint32_t *parties = roster->comms.at[member->comms.at[scope].comm].parties;
    return &roster->parties.at[parties[parties[1] == SW_NONE ? 0 : !member->comms.at[scope].side]];
}

bool sw_roster_comm_contains(const struct sw_roster *roster, uint32_t comm, uint32_t member)
{
    const struct sw_process_info *info = roster->members.at[member].info;
    for (size_t side = 0; side < 2 && roster->comms.at[comm].parties[side] != SW_NONE; side++) {
        const struct sw_party *party = &roster->parties.at[roster->comms.at[comm].parties[side]];
        if (party->job == info->job && sw_party_find(party, info->def.rank) != SW_NONE)
            return true;
    }
    return false;
}

static uint32_t party_of(struct sw_roster *roster, uint32_t job, const struct sw_group_def *group)
{
    uint64_t key[] = {job, (uintptr_t)group->ranks};
    uint32_t number = sw_intern(&roster->party_keys, key, sizeof key);
    if (number < roster->parties.count)
        return number;
    struct sw_party party = {group->ranks, group->size, job, .by_rank = sw_calloc(group->size, sizeof(uint64_t))};
    for (uint32_t i = 0; i < group->size; i++) {
        party.by_rank[i] = sw_pair((uint32_t)group->ranks[i], i);
        party.traced += sw_roster_member(roster, job, group->ranks[i]) != SW_NONE;
    }
    qsort(party.by_rank, party.size, sizeof *party.by_rank, by_number);
    *SW_PUSH(roster->parties) = party;
    return number;
}

/* A copy that stays in place while the process's definitions grow. */
static const struct sw_group_def *keep_group(struct sw_roster *roster, const struct sw_group_def *group)
{
    if (!group)
        return NULL;
    struct sw_group_def copy;
    memset(&copy, 0, sizeof copy);
    copy.ranks = group->ranks;
    copy.size = group->size;
    uint32_t number = sw_intern(&roster->groups, &copy, sizeof copy);
    return roster->groups.keys.at[number].bytes;
}

static struct sw_membership join_comm(struct sw_roster *roster, uint32_t index, uint32_t id)
{
    const struct sw_member *member = &roster->members.at[index];
    const struct sw_membership unknown = {SW_NONE};
    const struct sw_comm_def *def = sw_process_def(member->process, SW_DEF_COMM, id);
    uint32_t job = member->info->job;
    if (!def || sw_roster_member(roster, job, member->info->def.rank) != index)
        return unknown;
    const struct sw_group_def *group = sw_process_def(member->process, SW_DEF_GROUP, def->group);
    const struct sw_group_def *remote = sw_process_def(member->process, SW_DEF_GROUP, def->remote_group);
    uint32_t parent = member->comms.at[def->parent].comm;
    if (!group || (def->remote_group && !remote) || (def->parent && parent == SW_NONE))
        return unknown;
    uint32_t own = party_of(roster, job, group), other = remote ? party_of(roster, job, remote) : SW_NONE;
    uint32_t rank = sw_party_find(&roster->parties.at[own], member->info->def.rank);
    if (rank == SW_NONE)
        return unknown;

    struct sw_comm comm = {{SW_MIN(own, other), SW_MAX(own, other)}};
    comm.circle = sw_intern(&roster->circle_keys, comm.parties, sizeof comm.parties);
    uint64_t key[] = {comm.circle, def->kind, parent, def->number};
    uint32_t number = sw_intern(&roster->comm_keys, key, sizeof key);
    if (number == roster->comms.count)
        *SW_PUSH(roster->comms) = comm;
    return (struct sw_membership){number, own > other, rank,
                                  keep_group(roster, sw_process_def(member->process, SW_DEF_GROUP, def->sources))};
}

/* A topology may be defined after its communicator. */
static void join_comms(struct sw_roster *roster, uint32_t index)
{
    struct sw_member *member = &roster->members.at[index];
    for (uint32_t id = 0; id <= sw_process_def_count(member->process, SW_DEF_COMM); id++) {
        const struct sw_comm_def *def = sw_process_def(member->process, SW_DEF_COMM, id);
        if (id < member->comms.count && (!def || !def->sources || member->comms.at[id].sources))
            continue;
        struct sw_membership membership = join_comm(roster, index, id);
        SW_EXTEND(member->comms, (size_t)id + 1);
        member->comms.at[id] = membership;
    }
}

static void add_place(struct sw_roster *roster, uint32_t member, const struct sw_thread *thread)
{
    *SW_PUSH(roster->locations) = (struct sw_place){member, thread, .thread_id = thread->id};
    roster->event_count += thread->event_count;
}

static void add_member(struct sw_roster *roster, const struct sw_process *process)
{
    const struct sw_process_info *info = sw_process_info(process);
    uint32_t index = (uint32_t)roster->members.count;
    *SW_PUSH(roster->members) = (struct sw_member){
        process, info, .host = sw_intern(&roster->hosts, info->def.host, strlen(info->def.host)),
        .first_location = (uint32_t)roster->locations.count, .clock.scale = 1e9 / (double)info->def.ticks_per_second};
    for (size_t i = 0; i < info->thread_count; i++)
        add_place(roster, index, &info->threads[i]);
    if (info->def.rank < 0)
        return;
    SW_EXTEND(roster->jobs, (size_t)info->job + 1);
    struct sw_job *job = &roster->jobs.at[info->job];
    SW_EXTEND(job->members, (size_t)info->def.rank + 1);
    if (!job->members.at[info->def.rank])
        job->members.at[info->def.rank] = index + 1;
    job->size = SW_MAX(job->size, SW_MAX(info->def.world_size, (uint32_t)job->members.count));
}

static void number_ranks(struct sw_roster *roster, size_t first_job, uint32_t first_member)
{
    for (size_t i = first_job; i < roster->jobs.count; i++) {
        roster->jobs.at[i].first_rank = (int32_t)roster->rank_count;
        roster->rank_count += roster->jobs.at[i].size;
    }
    for (uint32_t i = first_member; i < roster->members.count; i++) {
        const struct sw_process_info *info = roster->members.at[i].info;
        bool ranked = sw_roster_member(roster, info->job, info->def.rank) == i;
        roster->members.at[i].rank =
            ranked ? roster->jobs.at[info->job].first_rank + info->def.rank : (int32_t)roster->rank_count++;
    }
}

void sw_roster_zero_clocks(struct sw_roster *roster)
{
    double start_ns = INFINITY;
    SW_EACH (place, roster->locations)
        start_ns =
            fmin(start_ns, sw_clock_ns(&roster->members.at[place->member].clock, place->thread->chunks[0].first_time));
    SW_EACH (member, roster->members)
        member->clock.offset_ns -= isfinite(start_ns) ? start_ns : 0;
}

double sw_roster_span_ns(const struct sw_roster *roster)
{
    double end_ns = 0;
    SW_EACH (place, roster->locations)
        end_ns = fmax(end_ns, sw_clock_ns(&roster->members.at[place->member].clock, place->thread->last_time));
    return end_ns;
}

static void set_origins_at(struct sw_roster *roster, size_t first_member, uint64_t ticks, uint64_t rate)
{
    for (size_t i = first_member; i < roster->members.count; i++) {
        struct sw_member *member = &roster->members.at[i];
        unsigned __int128 scaled = (unsigned __int128)ticks * member->info->def.ticks_per_second;
        member->clock.origin = rate ? (uint64_t)(scaled / rate) : 0;
    }
}

/* Ticks count from the earliest, because a double cannot hold nanoseconds since 1970. */
static void set_origins(struct sw_roster *roster)
{
    uint64_t ticks = 0, rate = 0;
    SW_EACH (place, roster->locations) {
        uint64_t own_ticks = place->thread->chunks[0].first_time;
        uint64_t own_rate = roster->members.at[place->member].info->def.ticks_per_second;
        if (!rate || (unsigned __int128)own_ticks * rate < (unsigned __int128)ticks * own_rate) {
            ticks = own_ticks;
            rate = own_rate;
        }
    }
    set_origins_at(roster, 0, ticks, rate);
}

size_t sw_count_analyzed(const struct sw_trace *trace)
{
    size_t all = sw_trace_process_count(trace), ranked = all;
    for (; ranked > 0 && sw_process_info(sw_trace_process(trace, ranked - 1))->def.rank < 0; ranked--)
        if (sw_process_def_count(sw_trace_process(trace, ranked - 1), SW_DEF_FILE))
            return all;
    return ranked ? ranked : all;
}

struct sw_roster *sw_roster_new(const struct sw_trace *trace)
{
    return sw_roster_of_first(trace, sw_trace_process_count(trace));
}

struct sw_roster *sw_roster_of_first(const struct sw_trace *trace, size_t processes)
{
    struct sw_roster *roster = SW_NEW(struct sw_roster);
    roster->trace = trace;
    for (size_t i = 0; i < processes; i++)
        add_member(roster, sw_trace_process(trace, i));
    number_ranks(roster, 0, 0);
    if (processes && !sw_is_excerpt(trace)) /* whose times are those of the run that it is from */
        set_origins(roster);
    for (uint32_t i = 0; i < roster->members.count; i++)
        join_comms(roster, i);
    return roster;
}

/* The threads of a process that has grown lie elsewhere, and there may be more. */
static void find_threads(struct sw_roster *roster)
{
    struct sw_map known = {0};
    for (size_t i = 0; i < roster->locations.count; i++)
        sw_map_put(&known, roster->locations.at[i].member, roster->locations.at[i].thread_id)->value = i + 1;
    for (uint32_t i = 0; i < roster->members.count; i++) {
        const struct sw_process_info *info = roster->members.at[i].info;
        for (const struct sw_thread *thread = info->threads; thread < info->threads + info->thread_count; thread++) {
            uint64_t found = sw_map_get(&known, i, thread->id);
            if (found)
                roster->locations.at[found - 1].thread = thread;
            else
                add_place(roster, i, thread);
        }
    }
    sw_map_release(&known);
}

void sw_roster_grow(struct sw_roster *roster, const struct sw_process *const *processes, size_t count)
{
    size_t jobs = roster->jobs.count;
    uint32_t members = (uint32_t)roster->members.count;
    find_threads(roster);
    for (size_t i = 0; i < count; i++)
        add_member(roster, processes[i]);
    number_ranks(roster, jobs, members);
    const struct sw_member *first = roster->members.at;
    if (members)
        set_origins_at(roster, members, first->clock.origin, first->info->def.ticks_per_second);
    else
        set_origins(roster);
    for (uint32_t i = 0; i < roster->members.count; i++)
        join_comms(roster, i);
}

void sw_roster_free(struct sw_roster *roster)
{
    if (!roster)
        return;
    SW_EACH (member, roster->members)
        free(member->comms.at);
    SW_EACH (place, roster->locations)
        free(place->jumps.at);
    SW_EACH (job, roster->jobs)
        free(job->members.at);
    SW_EACH (party, roster->parties)
        free(party->by_rank);
    struct sw_intern *tables[] = {&roster->hosts, &roster->party_keys, &roster->comm_keys, &roster->circle_keys,
                                  &roster->groups};
    for (size_t i = 0; i < SW_COUNT(tables); i++)
        sw_intern_release(tables[i]);
    SW_FREE(roster->members.at, roster->locations.at, roster->jobs.at, roster->parties.at, roster->comms.at, roster);
}

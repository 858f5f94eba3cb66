/* Parallel regions: the fork, the seats and the join. */
#include "openmp/teams.h"

#include <pthread.h>
#include <stdio.h>

#include "core/stack.h"

#define REGION(name, role)                                                                                             \
    {                                                                                                                  \
        name, "OMP", SW_PARADIGM_OPENMP, SW_ROLE_##role                                                                \
    }

struct swc_region swo_regions[SWO_REGION_COUNT] = {
    [SWO_PARALLEL] = REGION("!$omp parallel", PARALLEL),
    [SWO_FOR] = REGION("!$omp for", WORKSHARE),
    [SWO_SECTIONS] = REGION("!$omp sections", WORKSHARE),
    [SWO_SINGLE] = REGION("!$omp single", WORKSHARE),
    [SWO_WORKSHARE] = REGION("!$omp workshare", WORKSHARE),
    [SWO_BARRIER] = REGION("!$omp barrier", BARRIER),
    [SWO_IMPLICIT_BARRIER] = REGION("!$omp implicit barrier", IMPLICIT_BARRIER),
    [SWO_FLUSH] = REGION("!$omp flush", FLUSH),
    [SWO_TASK] = REGION("!$omp task", TASK),
    [SWO_TASKWAIT] = REGION("!$omp taskwait", TASKWAIT),
    [SWO_TASKGROUP] = REGION("!$omp taskgroup", TASKWAIT),
    [SWO_TASKLOOP] = REGION("!$omp taskloop", TASKWAIT),
    [SWO_CRITICAL] = REGION("!$omp critical", CRITICAL),
    [SWO_END_CRITICAL] = REGION("!$omp end critical", CRITICAL),
    [SWO_ATOMIC] = REGION("!$omp atomic", ATOMIC),
    [SWO_END_ATOMIC] = REGION("!$omp end atomic", ATOMIC),
    [SWO_ORDERED] = REGION("!$omp ordered", ORDERED),
    [SWO_END_ORDERED] = REGION("!$omp end ordered", ORDERED),
    [SWO_SET_LOCK] = REGION("omp_set_lock", LOCK),
    [SWO_UNSET_LOCK] = REGION("omp_unset_lock", LOCK),
    [SWO_SET_NEST_LOCK] = REGION("omp_set_nest_lock", LOCK),
    [SWO_UNSET_NEST_LOCK] = REGION("omp_unset_nest_lock", LOCK),
};

enum { HINT_MASK = (1 << SWO_HINT_BITS) - 1, ROUNDING_TICKS = 128 };

SWC_THREAD_LOCAL struct swo_thread swo_thread;
static SWC_THREAD_LOCAL struct swo_team *outermost;
static pthread_key_t team_key;
static bool has_key;

static struct swo_member **members_of(const struct swo_team *team) { return (struct swo_member **)team->members.bytes; }

static size_t capacity_of(const struct swo_team *team) { return team->members.size / sizeof(struct swo_member *); }

struct swo_member *swo_forker(const struct swo_team *team) { return members_of(team)[0]; }

static void release_team(struct swo_team *team) // NOLINT(misc-no-recursion): as deep as the regions were nested
{
    for (size_t number = 0; team && number < capacity_of(team); number++) {
        struct swo_member *member = members_of(team)[number];
        if (!member)
            continue;
        release_team(member->forked);
        if (number)
            swc_seat_retire(member->recorder);
        swo_tasks_release(member);
        sw_buffer_release(&member->opens);
        swc_map_release(&member->memo);
        swc_pages_free(member, sizeof *member);
    }
    if (team)
        sw_buffer_release(&team->members);
    swc_pages_free(team, sizeof *team);
}

/* A thread that exits in the middle of a region leaves workers behind. */
static void at_thread_exit(void *team)
{
    if (swo_thread.member || !swc_process_is_own())
        return;
    outermost = NULL;
    release_team(team);
}

static void make_key(void) { has_key = pthread_key_create(&team_key, at_thread_exit) == 0; }

static struct swo_team *new_team(bool is_outermost)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static uint32_t team_count;
    struct swo_team *team = swc_pages_new(sizeof *team);
    if (!team || swo_team_of(swo_ticket(team)) != team) {
        swc_pages_free(team, sizeof *team);
        return NULL;
    }
    team->id = __atomic_add_fetch(&team_count, 1, __ATOMIC_RELAXED);
    team->cancellable = getenv("OMP_CANCELLATION");
    if (is_outermost && pthread_once(&once, make_key) == 0 && has_key)
        pthread_setspecific(team_key, team);
    return team;
}

static struct swo_member *new_member(struct swo_team *team, unsigned number)
{
    struct swo_member *member = swc_pages_new(sizeof *member);
    if (!member)
        return NULL;
    char name[32];
    snprintf(name, sizeof name, "OpenMP worker %u", number);
    *member = (struct swo_member){
        .team = team, .recorder = number ? swc_seat_new(name, team->id, &team->joined) : NULL, .number = number};
    if (number && !member->recorder) {
        swc_pages_free(member, sizeof *member);
        return NULL;
    }
    return member;
}

/* The first to need a seat makes those below it too, so that locations come in the order of thread numbers. */
__attribute__((noinline)) static struct swo_member *add_members(struct swo_team *team, unsigned number)
{
    SWC_KEEP_ERRNO;
    struct swo_member **members = members_of(team);
    swc_mutex_lock(&team->seating);
    for (; team->seated <= number; team->seated++)
        __atomic_store_n(&members[team->seated], new_member(team, team->seated), __ATOMIC_RELEASE);
    struct swo_member *member = members[number];
    swc_mutex_unlock(&team->seating);
    return member;
}

SWC_INLINE struct swo_member *member_of(struct swo_team *team, unsigned number)
{
    if (number >= capacity_of(team))
        return NULL;
    struct swo_member *member = __atomic_load_n(&members_of(team)[number], __ATOMIC_ACQUIRE);
    return SW_LIKELY(member) ? member : add_members(team, number);
}

static struct swo_team *prepare(unsigned size)
{
    struct swo_team **link = swo_thread.member ? &swo_thread.member->forked : &outermost;
    struct swo_team *team = *link ? *link : (*link = new_team(link == &outermost));
    if (!team || (size > capacity_of(team) && !sw_buffer_item(&team->members, size - 1, sizeof(struct swo_member *)))) {
        swc_out_of_memory();
        return NULL;
    }
    return member_of(team, 0) ? team : NULL;
}

struct swo_team *swo_fork(uintptr_t frame, unsigned asked, uintptr_t body)
{
    enum { MOST_THREADS = 1 << 16, REGION_EVENTS = 8 };
    /* Inside a recorded team it must be recorded, or its barriers would count as that team's. */
    if (__atomic_load_n(&swc_recording_off, __ATOMIC_RELAXED) && !swo_thread.member)
        return NULL;
    struct swc_recorder *thread = swc_claim(frame, &swo_regions[SWO_PARALLEL]);
    if (!thread)
        return NULL;
    struct swo_team *team = prepare(SW_MIN(SW_MAX(asked, 1), MOST_THREADS));
    if (!team) {
        swc_unclaim(thread);
        return NULL;
    }
    struct swo_member *forker = swo_forker(team);
    uint32_t path = swc_stack_path(thread, body ? NULL : &swo_regions[SWO_PARALLEL]);
    if (body)
        path = swo_path_below(forker, path, SWO_PARALLEL, body);
    if (path != team->path) {
        team->path = path;
        team->barrier_path = swo_path_below(forker, path, SWO_IMPLICIT_BARRIER, 0);
    }
    team->outer = swo_thread.member;
    forker->recorder = thread;
    if (SW_UNLIKELY(thread->poll_count))
        swc_polls_end(thread);
    if (SW_UNLIKELY(thread->head + REGION_EVENTS >= thread->mark))
        team->flushes++;
    swc_emit(thread, team->forked = swc_now(), (struct sw_shape){SW_FORK, .size = team->id, .aux = asked});
    swc_hold(thread, SWC_BUSY);
    return team;
}

static void sit(struct swo_member *member)
{
    if (!swo_thread.seated)
        swo_thread.own = swc_self;
    swo_thread.seated = true;
    swo_thread.member = member;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    swc_self = member->recorder;
}

void swo_park(void)
{
    struct swo_member *member = swo_thread.member;
    if (!member || !member->number)
        return;
    swc_self = swo_thread.own;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    swo_thread = (struct swo_thread){.parked = member, .parked_in = member->team};
}

struct swo_member *swo_resume(const struct swo_team *team)
{
    if (!swo_thread.member && swo_thread.parked && swo_thread.parked_in == team)
        sit(swo_thread.parked);
    return swo_thread.member && swo_thread.member->team == team ? swo_thread.member : NULL;
}

/* Most members end in the last barrier, with nothing else open. */
SWC_INLINE void end_member(struct swo_member *member, uint64_t time)
{
    struct swc_recorder *thread = member->recorder;
    const struct swo_open *opens = (const struct swo_open *)member->opens.bytes;
    const struct sw_shape ending[] = {{SW_LEAVE}, {SW_LEAVE}, {SW_TEAM_END, .size = member->team->id}};
    if (SW_LIKELY(member->opens.size == 2 * sizeof *opens && opens[1].kind == SWO_IN_BARRIER && !opens[1].unwritten &&
                  thread->scope_count == opens[0].scope_count + 1)) {
        swc_scope_pop(thread);
        member->opens.size = 0;
        swc_emit_all(thread, time, ending, SW_COUNT(ending));
    } else {
        swo_close(member, 0, time, NULL);
        swc_emit(thread, time, ending[2]);
    }
}

/* Ends the seat's last region. */
SWC_INLINE void move_seat(struct swo_member *member, uint64_t joined, uint64_t begun)
{
    swc_seat_move(member->recorder, begun);
    if (member->opens.size)
        end_member(member, joined);
    while (member->recorder->scope_count)
        swc_scope_pop(member->recorder);
    member->running_task = 0;
}

static void resize(struct swo_team *team, uint32_t size)
{
    for (uint32_t number = size; number < team->size; number++)
        if (members_of(team)[number])
            move_seat(members_of(team)[number], team->joined, 0);
    team->size = (uint32_t)SW_MIN(size, capacity_of(team));
    if (size > 1)
        swc_flusher_start();
}

/* When the team's last region ended. */
SWC_INLINE uint64_t last_join(const struct swo_member *worker, uint64_t ticket)
{
    uint64_t begun = worker->recorder->begun, later = (ticket - begun) & HINT_MASK;
    return ticket & HINT_MASK && begun && later <= HINT_MASK / 2
               ? begun + later
               : __atomic_load_n(&worker->team->joined, __ATOMIC_RELAXED);
}

void swo_begin(uint64_t ticket, unsigned number, unsigned size, uintptr_t limit)
{
    struct swo_team *team = swo_team_of(ticket);
    struct swo_member *member = member_of(team, number);
    if (number)
        swo_thread.parked = NULL;
    if (!member)
        return;
    struct swc_recorder *thread = member->recorder;
    swc_hold(thread, SWC_BUSY);
    uint64_t now = swc_now();
    if (number) {
        uint64_t joined = last_join(member, ticket);
        move_seat(member, joined, now = SW_MAX(now, joined));
        sit(member);
        swc_sampler_begin_thread(thread);
    } else {
        swo_thread.member = member;
        if (SW_UNLIKELY(size != team->size))
            resize(team, size);
    }
    member->barriers = 0;
    if (SW_UNLIKELY(member->owned))
        swo_tasks_reset(member);
    struct sw_shape begin = {SW_TEAM_BEGIN, .peer = (int32_t)number, .size = team->id, .aux = size};
    swc_emit(thread, now, begin);
    if (!swo_open(member, SWO_IN_REGION, team->path, limit, now)) {
        swc_emit(thread, now, (struct sw_shape){SW_TEAM_END, .size = team->id});
        if (number)
            swc_seat_move(thread, 0);
        swo_park();
        swo_thread.member = number ? NULL : team->outer;
        swo_thread.parked = number ? NULL : swo_thread.parked;
        return;
    }
    if (team->workshare_path)
        swo_open(member, SWO_IN_WORKSHARE, team->workshare_path, limit, now);
    if (SW_UNLIKELY(member->flushes != team->flushes))
        swc_recorder_flush_along(thread, member->flushes = team->flushes);
    swo_unclaim(member);
}

void swo_arrive(const struct swo_team *team)
{
    struct swo_member *member = swo_thread.member;
    if (!member || member->team != team)
        return;
    struct swc_recorder *thread = member->recorder;
    swc_hold(thread, SWC_BUSY);
    if (SW_UNLIKELY(thread->poll_count))
        swc_polls_end(thread);
    uint64_t now = swc_now();
    if (SW_UNLIKELY(swo_depth(member) > 1))
        swo_close(member, 1, now, NULL);
    swo_open(member, SWO_IN_BARRIER, team->barrier_path, 0, now);
    swo_park();
}

/* A cancelled region's members may have skipped a barrier. All must show the same number. */
static void even_out_barriers(const struct swo_team *team, uint64_t now)
{
    struct swo_member **members = members_of(team);
    uint32_t most = 0;
    for (uint32_t number = 0; number < team->size; number++)
        if (members[number] && swo_depth(members[number]))
            most = SW_MAX(most, members[number]->barriers);
    for (uint32_t number = 0; number < team->size; number++) {
        struct swo_member *member = members[number];
        for (uint32_t count = member && swo_depth(member) ? member->barriers : most; count < most; count++) {
            swo_close(member, 1, now, NULL);
            swo_open(member, SWO_IN_BARRIER, team->barrier_path, 0, now);
        }
    }
}

void swo_join(struct swo_team *team)
{
    struct swo_member *forker = swo_forker(team);
    struct swc_recorder *thread = forker->recorder;
    if (swo_depth(forker) && !swo_is_waiting(forker)) /* a team of one has no barrier in the runtime */
        swo_arrive(team);
    swc_hold(thread, SWC_BUSY);
    uint64_t now = swc_now();
    if (SW_UNLIKELY(team->cancellable))
        even_out_barriers(team, now);
    if (swo_depth(forker))
        end_member(forker, now);
    team->hint = now - team->forked <= HINT_MASK / 2 ? now & HINT_MASK : 0;
    __atomic_store_n(&team->joined, now, __ATOMIC_RELEASE);
    /* Later than the workers' ends, also when each is turned into nanoseconds with other anchors of the clock. */
    swc_emit(thread, now + ROUNDING_TICKS, (struct sw_shape){SW_JOIN, .size = team->id});
    swo_thread.member = team->outer;
    swc_unclaim(thread);
}

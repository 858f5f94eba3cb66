/* The life of the process's recording. Shells and launchers, which are preloaded too, never begin one. A well-known
 * small command begins at its first traced call, and any other program when it is loaded. Whether what it records
 * gets a file is decided at each flush. */
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/core.h"
#include "core/outfile.h"
#include "core/stack.h"
#include "launch/launch.h"
#include "launch/programs.h"
#include "launch/settings.h"

enum { WORTHWHILE_CPU_NS = 250000000 };

static enum { IDLE, RECORDING, OFF } state;
static pid_t own_pid;
static enum sw_program_kind kind;
static bool aborted, lacks_mpi;
static uint64_t started_ns, started_cpu_ns, flush_due_ns, write_due_ns;
static uint64_t interval_ns = SWC_NS_PER_SECOND; /* between writes */
static unsigned cores_per_rank = 1;
static char prefix[PATH_MAX], executable[PATH_MAX], command[4096], job[SW_LAUNCH_ID_SIZE];
static struct utsname system_names;
static struct sw_process_def self;

bool swc_process_is_own(void) { return !own_pid || getpid() == own_pid; }

static bool is_recording(void)
{
    return __atomic_load_n(&state, __ATOMIC_RELAXED) == RECORDING && swc_process_is_own();
}

static void set_state(int next) { __atomic_store_n(&state, next, __ATOMIC_RELAXED); }

static void mark_start(void)
{
    started_ns = swc_clock_ns(CLOCK_MONOTONIC);
    started_cpu_ns = swc_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    __atomic_store_n(&flush_due_ns, started_ns + SWC_FIRST_BEAT_NS, __ATOMIC_RELAXED);
}

static void describe(void);

/* A program may fork before it starts MPI. So a child takes over a recording that has written nothing yet, less its
 * events, and is kept if it goes on to make parallel calls. */
static void in_forked_child(void)
{
    SWC_KEEP_ERRNO;
    swc_lock_reset();
    struct swc_recorder *thread = swc_self;
    bool takes_over = state == RECORDING && swc_output_is_blank() && thread && !thread->frame;
    if (state == IDLE || takes_over) {
        own_pid = getpid();
        kind = SW_PROGRAM_HELPER;
        mark_start();
    } else {
        set_state(OFF);
        swc_output_drop();
        swc_recorder_disable();
    }
    if (state == IDLE) {
        swc_clock_mark_start();
    } else if (takes_over) {
        thread->ring[0].time = swc_now(); /* of the root's SW_ENTER */
        thread->head = 1;
        while (thread->scope_count)
            swc_scope_pop(thread);
        describe();
    }
    swc_sampler_forked(takes_over);
}

static void at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    swc_process_end();
}

static void name_uniquely(char *name, size_t size)
{
    uname(&system_names);
    snprintf(name, size, "%s:%d:%" PRIx64, system_names.nodename, (int)getpid(), swc_clock_ns(CLOCK_REALTIME));
}

/* Runs at load, or earlier if another library's constructor makes a traced call. */
static void prepare(void)
{
    if (own_pid)
        return;
    own_pid = getpid();
    const char *output = getenv(SW_ENV_OUTPUT);
    if (!output || strlen(output) >= sizeof prefix) {
        set_state(OFF);
        return;
    }
    memcpy(prefix, output, strlen(output) + 1);
    const char *interval = getenv(SW_ENV_FLUSH_INTERVAL);
    if (interval)
        interval_ns = SW_MAX(strtoull(interval, NULL, 10), SWC_FIRST_BEAT_NS);
    kind = sw_program_kind();
    if (kind == SW_PROGRAM_LAUNCHER)
        set_state(OFF);
    lacks_mpi = kind == SW_PROGRAM_USER && sw_launch_size() > 1 && !sw_program_links_mpi();
    swc_clock_mark_start();
    mark_start();
}

const char *swc_process_prefix(void)
{
    prepare();
    return prefix;
}

__attribute__((constructor)) static void at_load(void)
{
    SWC_KEEP_ERRNO;
    prepare();
    const char *name = program_invocation_short_name;
    if (*prefix &&
        (strncmp(name, "mpiexec", strlen("mpiexec")) == 0 || strncmp(name, "mpirun", strlen("mpirun")) == 0)) {
        char launch[128];
        name_uniquely(launch, sizeof launch);
        setenv(SW_ENV_LAUNCH, launch, 1);
    }
    if (state == OFF)
        return;
    /* Unlike a destructor, a handler registered this early runs after the destructors of all libraries, which
     * may still call MPI_Finalize. */
    if (on_exit(at_exit, NULL) != 0)
        swc_out_of_memory();
    if (at_quick_exit(swc_process_end) != 0)
        swc_out_of_memory();
    if (pthread_atfork(NULL, NULL, in_forked_child) != 0)
        swc_out_of_memory();
    if (kind != SW_PROGRAM_HELPER && !swc_self)
        swc_recorder_claim(0);
}

/* A rank that is bound to some of the cores is taken to share them with its part of the host's ranks. */
static void count_cores(unsigned local_ranks)
{
    cpu_set_t allowed;
    unsigned online = (unsigned)SW_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : online;
    __atomic_store_n(&cores_per_rank, SW_MIN(cores, online / local_ranks), __ATOMIC_RELAXED);
}

bool swc_process_has_spare_core(void)
{
    return __atomic_load_n(&cores_per_rank, __ATOMIC_RELAXED) > swc_recorders_running();
}

static void describe(void)
{
    const char *program = program_invocation_short_name;
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) > 0 && strrchr(executable, '/'))
        program = strrchr(executable, '/') + 1;
    size_t length = sw_launch_arguments(0, command, sizeof command);
    for (size_t i = 0; i + 1 < length; i++)
        if (!command[i])
            command[i] = ' ';
    name_uniquely(job, sizeof job);
    self = (struct sw_process_def){.program = program,
                                   .command = command,
                                   .host = system_names.nodename,
                                   .job = job,
                                   .rank = -1,
                                   .pid = (uint32_t)own_pid,
                                   .ticks_per_second = SWC_NS_PER_SECOND};
    swc_output_define((struct sw_def){SW_DEF_PROCESS, 1, .process = self});
}

static void put_fact(const char *key, const char *value)
{
    swc_output_define((struct sw_def){SW_DEF_FACT, .fact = {key, value}});
}

bool swc_process_start(void)
{
    prepare();
    if (state != IDLE)
        return state == RECORDING;
    set_state(OFF);
    uint64_t start = swc_clock_choose();
    if (!swc_output_open(prefix, interval_ns > SWC_NS_PER_SECOND))
        return false;
    describe();
    put_fact("clock", swc_counter_is_clock ? SWC_COUNTER_NAME : "monotonic");
    if (getenv(SW_ENV_FLUSH_INTERVAL))
        put_fact("flush_interval_ns", getenv(SW_ENV_FLUSH_INTERVAL));
    count_cores(SW_MAX(sw_launch_local_size(), 1));
    swc_stack_start();
    swc_recorders_start(self.program, start);
    if (swc_output_stop_if_failed())
        return false;
    swc_signals_watch();
    set_state(RECORDING);
    return true;
}

void swc_process_join(int rank, int world_size)
{
    char processors[24];
    snprintf(processors, sizeof processors, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
    unsigned local_ranks = sw_launch_local_size();
    count_cores(local_ranks ? local_ranks : (unsigned)SW_MAX(world_size, 1));
    SWC_LOCKED;
    if (self.rank >= 0) /* by OpenSHMEM and by MPI */
        return;
    put_fact("processors", processors);
    /* Under an unknown launcher, the best guess is that one `record` has one world of each size. */
    if (world_size > 1 && !sw_launch_id(job)) {
        const char *run = basename(prefix);
        snprintf(job, sizeof job, "%.*s/%d", (int)sw_launch_stem(run), run, world_size);
    }
    self.rank = rank;
    self.world_size = (uint32_t)world_size;
    swc_output_define((struct sw_def){SW_DEF_PROCESS, 1, .process = self});
    if (swc_output_keep())
        swc_output_flush(SWC_FLUSH_PLAIN);
}

uint32_t swc_define(struct sw_def def)
{
    SWC_LOCKED;
    return swc_output_define(def);
}

void swc_fact(const char *key, const char *value)
{
    SWC_LOCKED;
    put_fact(key, value);
}

/* Locked. Whether the process deserves a file; a flush must then follow. */
static bool is_kept(bool by_its_kind)
{
    bool has_worked = swc_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - started_cpu_ns >= WORTHWHILE_CPU_NS;
    bool deserves = kind == SW_PROGRAM_USER || (kind == SW_PROGRAM_SYSTEM && has_worked);
    return (swc_output_is_wanted() || (by_its_kind && deserves)) && swc_output_keep();
}

static void flush(enum swc_flush how, bool by_its_kind)
{
    if (!is_recording())
        return;
    SWC_LOCKED;
    uint64_t begun_ns = swc_clock_ns(CLOCK_MONOTONIC);
    if (is_kept(by_its_kind)) {
        swc_recorders_drain();
        swc_output_flush(how);
        if (how != SWC_FLUSH_UNWRITTEN)
            __atomic_store_n(&write_due_ns, begun_ns + interval_ns, __ATOMIC_RELAXED);
    }
    /* Flushes come sooner in a young process. The longest pause leaves the turn to the flusher's thread, if that runs.
     */
    uint64_t now = swc_clock_ns(CLOCK_MONOTONIC), longest_ns = swc_process_beat_ns() * 6 / 5;
    uint64_t pause_ns = SW_MIN(SW_MAX(now - started_ns, SWC_FIRST_BEAT_NS), longest_ns);
    __atomic_store_n(&flush_due_ns, now + pause_ns, __ATOMIC_RELAXED);
}

void swc_process_flush(void) { flush(SWC_FLUSH_HEARTBEAT, true); }

bool swc_process_secure_file(void)
{
    if (!is_recording())
        return false;
    SWC_LOCKED;
    if (!swc_outfile_exists() && is_kept(true))
        swc_output_flush(SWC_FLUSH_PLAIN);
    return swc_outfile_exists();
}

uint64_t swc_process_beat_ns(void) { return SW_MIN(interval_ns, SWC_NS_PER_SECOND); }

void swc_process_beat(uint64_t ahead_ns)
{
    uint64_t due_ns = __atomic_load_n(&write_due_ns, __ATOMIC_RELAXED);
    bool can_wait = swc_clock_ns(CLOCK_MONOTONIC) + SW_MAX(ahead_ns, swc_process_beat_ns()) < due_ns;
    flush(can_wait ? SWC_FLUSH_UNWRITTEN : SWC_FLUSH_HEARTBEAT, true);
}

void swc_process_flush_if_due(uint64_t ahead_ns)
{
    if (swc_clock_ns(CLOCK_MONOTONIC) + ahead_ns >= __atomic_load_n(&flush_due_ns, __ATOMIC_RELAXED))
        swc_process_beat(ahead_ns);
}

void swc_process_abort(void)
{
    __atomic_store_n(&aborted, true, __ATOMIC_RELAXED);
    swc_process_flush();
}

void swc_process_end(void)
{
    /* A rank that exits inside a call, from a signal handler or on an error, has not finished that call. A sleep
     * is its own code. */
    if (is_recording() && self.rank >= 0 && swc_self && swc_self->entered && !swc_sampler_is_asleep())
        __atomic_store_n(&aborted, true, __ATOMIC_RELAXED);
    if (__atomic_load_n(&aborted, __ATOMIC_RELAXED)) {
        swc_process_flush();
    } else if (is_recording()) {
        swc_sampler_end_process();
        SWC_LOCKED;
        if (is_kept(true)) {
            if (lacks_mpi && self.rank < 0)
                swc_note("a launched program never called MPI_Init through a shared library, and was recorded "
                         "as a serial one; an MPI that is linked statically cannot be traced");
            swc_stack_report();
            swc_recorders_close();
            swc_output_flush(SWC_FLUSH_COMPLETE);
        }
        swc_output_stop_if_failed();
        swc_output_drop();
        set_state(OFF);
    }
}

/* A program that has no file by now is a wrapper around the one that it becomes. */
void swc_process_suspend(void)
{
    if (!is_recording())
        return;
    swc_sampler_suspend(true);
    swc_recorder_switch_root(false);
    flush(SWC_FLUSH_COMPLETE, false);
}

void swc_process_resume(void)
{
    if (!is_recording())
        return;
    swc_recorder_switch_root(true);
    swc_sampler_suspend(false);
    flush(SWC_FLUSH_PLAIN, false);
}

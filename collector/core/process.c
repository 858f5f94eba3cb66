/* The life of the process's recording. It begins at the first traced call, so shells and launchers, which are
 * preloaded too, leave no file and get no thread or signal handler. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/core.h"
#include "core/stack.h"
#include "launch/launch.h"
#include "launch/settings.h"

static enum { IDLE, RECORDING, OFF } state;
static pid_t own_pid;
static bool aborted, is_fork;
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

/* The child of a process that has not begun to record may begin by itself. */
static void in_forked_child(void)
{
    SWC_KEEP_ERRNO;
    swc_lock_reset();
    if (state == IDLE) {
        own_pid = getpid();
        is_fork = true;
        swc_clock_mark_start();
    } else {
        set_state(OFF);
        swc_output_drop();
        swc_recorder_disable();
    }
}

/* An MPI program that ends before its first call is still what the user asked to record. A tool that merely
 * links MPI and that a script runs on the side is not. */
static bool is_silent_mpi_program(void)
{
    char parent[PATH_MAX] = "";
    if (state != IDLE || !swc_process_is_own() || swc_output_has_note() || !dlsym(RTLD_NEXT, "PMPI_Init"))
        return false;
    sw_launch_arguments(getppid(), parent, sizeof parent - 1);
    return !is_fork && (sw_launch_id(job) || strncmp(basename(parent), "stallwatch", strlen("stallwatch")) == 0);
}

static void at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    if (is_silent_mpi_program()) {
        SWC_LOCKED;
        swc_process_start();
    }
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
    swc_clock_mark_start();
}

__attribute__((constructor)) static void at_load(void)
{
    SWC_KEEP_ERRNO;
    prepare();
    if (state == OFF)
        return;
    pthread_atfork(NULL, NULL, in_forked_child);
    /* Unlike a destructor, a handler registered this early runs after the destructors of all libraries, which
     * may still call MPI_Finalize. */
    on_exit(at_exit, NULL);
    at_quick_exit(swc_process_end);
    const char *name = program_invocation_short_name;
    if (strncmp(name, "mpiexec", strlen("mpiexec")) == 0 || strncmp(name, "mpirun", strlen("mpirun")) == 0) {
        char launch[128];
        name_uniquely(launch, sizeof launch);
        setenv(SW_ENV_LAUNCH, launch, 1);
    }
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
    if (!swc_output_open(prefix))
        return false;
    describe();
    put_fact("clock", swc_counter_is_clock ? SWC_COUNTER_NAME : "monotonic");
    swc_stack_start();
    if (!swc_recorders_start(self.program, start))
        return false;
    swc_output_flush(SWC_FLUSH_PLAIN);
    swc_signals_watch();
    set_state(RECORDING);
    return true;
}

void swc_process_join(int rank, int world_size)
{
    SWC_LOCKED;
    char processors[24];
    snprintf(processors, sizeof processors, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
    put_fact("processors", processors);
    /* Under an unknown launcher, the best guess is that one `record` has one world of each size. */
    if (world_size > 1 && !sw_launch_id(job)) {
        const char *run = strrchr(prefix, '/') ? strrchr(prefix, '/') + 1 : prefix;
        snprintf(job, sizeof job, "%.*s/%d", (int)strcspn(run, "-"), run, world_size);
    }
    self.rank = rank;
    self.world_size = (uint32_t)world_size;
    swc_output_define((struct sw_def){SW_DEF_PROCESS, 1, .process = self});
    swc_output_flush(SWC_FLUSH_PLAIN);
    unsigned local_ranks = sw_launch_local_size();
    count_cores(local_ranks ? local_ranks : (unsigned)SW_MAX(world_size, 1));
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

static void flush(enum swc_flush kind)
{
    if (!is_recording())
        return;
    SWC_LOCKED;
    swc_recorders_drain();
    swc_output_flush(kind);
}

void swc_process_flush(void) { flush(SWC_FLUSH_HEARTBEAT); }

void swc_process_abort(void)
{
    __atomic_store_n(&aborted, true, __ATOMIC_RELAXED);
    swc_process_flush();
}

void swc_process_end(void)
{
    if (__atomic_load_n(&aborted, __ATOMIC_RELAXED)) {
        swc_process_flush();
    } else if (is_recording()) {
        SWC_LOCKED;
        swc_stack_report();
        swc_recorders_close();
        swc_output_flush(SWC_FLUSH_COMPLETE);
        swc_output_drop();
        set_state(OFF);
    }
}

void swc_process_suspend(void)
{
    if (is_recording())
        swc_recorder_switch_root(false);
    flush(SWC_FLUSH_COMPLETE);
}

void swc_process_resume(void)
{
    if (is_recording())
        swc_recorder_switch_root(true);
    flush(SWC_FLUSH_PLAIN);
}

/* Passes definitions and events to the writer, and ends the recording early if it must. The first failure to get memory
 * or to write is that end: what came later could be paired wrongly, and a wrong number is worse than none. */
#include <stdio.h>

#include "core/core.h"
#include "core/outfile.h"
#include "launch/settings.h"
#include "resources/periodic.h"

static struct sw_writer *writer;
static uint32_t def_counts[SW_DEF_KIND_END];
static struct sw_process_def process;
static bool is_open, wanted, has_events;
static uint64_t until_ns = UINT64_MAX; /* the end of --duration, or a failure; what happens later is left out */
static int failure, creation_error;
static struct swc_mutex among_sharers; /* of the process's lock */

static uint64_t end_ns(void) { return __atomic_load_n(&until_ns, __ATOMIC_ACQUIRE); }

static bool is_over(void) { return end_ns() != UINT64_MAX && swc_clock_ns(CLOCK_MONOTONIC) >= end_ns(); }

void swc_fail(int error)
{
    if (!is_over() &&
        __atomic_compare_exchange_n(&failure, &(int){0}, error, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        __atomic_store_n(&until_ns, swc_clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELEASE);
}

void swc_out_of_memory(void) { swc_fail(ENOMEM); }

/* strerror() may allocate and lock. */
static const struct reason {
    int error;
    const char *word, *sentence;
} reasons[] = {
    {SWC_AT_MAX_SIZE, "max-size", SW_STOP_NOTE " at the size that --max-size allows."},
    {ENOSPC, "disk-full", SW_STOP_NOTE ": the disk is full."},
    {EDQUOT, "quota", SW_STOP_NOTE ": the disk quota is used up."},
    {EFBIG, "file-size-limit", SW_STOP_NOTE " at the file size limit ('ulimit -f')."},
    {ENOMEM, "memory", SW_STOP_NOTE ": the collector ran out of memory."},
    {EMFILE, "error", SW_STOP_NOTE ": the program had no file descriptor to spare ('ulimit -n')."},
    {EACCES, "error", SW_STOP_NOTE ": the program may not write to the trace's directory."},
    {ELIBACC, "error", SW_STOP_NOTE ": the collector could not load its adapter for MPI."},
    {0, "error"},
};

/* The file gets no end block, so every reader takes it for partial. */
static void stop(int error)
{
    const struct reason *reason = reasons;
    while (reason->error && reason->error != error)
        reason++;
    char other[80];
    snprintf(other, sizeof other, SW_STOP_NOTE ": the trace could not be written (errno %d).", error);
    const char *sentence = reason->sentence ?: other;
    struct sw_def defs[] = {{SW_DEF_PROCESS, 1, .process = process},
                            {SW_DEF_FACT, ++def_counts[SW_DEF_FACT], .fact = {"stopped", reason->word}},
                            {SW_DEF_FACT, ++def_counts[SW_DEF_FACT], .fact = {"warning", sentence}}};
    defs[0].process.command = NULL;
    swc_outfile_abandon(defs, SW_COUNT(defs));
    swc_note(sentence);
    swc_output_drop();
}

static void guard(bool take) { (take ? swc_mutex_lock : swc_mutex_unlock)(&among_sharers); }

/* A writer stays failed, so a thread that shares the lock can leave this to the next one that does not. */
static void check(int error)
{
    if (error && is_open && !swc_lock_is_shared())
        stop(error);
}

bool swc_output_stop_if_failed(void)
{
    int error = __atomic_load_n(&failure, __ATOMIC_RELAXED) ?: creation_error;
    check(error);
    return error;
}

static void anchor(void)
{
    sw_writer_anchor(writer, (int64_t)(swc_clock_ns(CLOCK_REALTIME) - swc_clock_ns(CLOCK_MONOTONIC)));
}

bool swc_output_open(const char *prefix, bool writes_seldom)
{
    const char *until = getenv(SW_ENV_UNTIL);
    if (until && !is_over()) {
        int64_t left_ns = (int64_t)(strtoull(until, NULL, 10) - swc_clock_ns(CLOCK_REALTIME));
        if (left_ns <= 0)
            return false;
        until_ns = swc_clock_ns(CLOCK_MONOTONIC) + (uint64_t)left_ns;
    }
    is_open = true;
    swc_outfile_start(prefix, writes_seldom);
    if (sw_writer_open(swc_outfile_add, NULL, NULL, &writer) == 0) {
        sw_writer_share(writer, guard);
        anchor();
        swc_usage_start(prefix);
    } else {
        swc_out_of_memory();
    }
    return true;
}

bool swc_output_keep(void)
{
    wanted = true;
    return writer;
}

bool swc_output_is_wanted(void) { return wanted || swc_outfile_exists(); }

bool swc_output_is_blank(void) { return !swc_output_is_wanted() && !has_events && def_counts[SW_DEF_THREAD] == 1; }

static bool calls_for_file(uint32_t paradigm)
{
    return paradigm == SW_PARADIGM_MPI || paradigm == SW_PARADIGM_OPENMP || paradigm == SW_PARADIGM_SHMEM ||
           paradigm == SW_PARADIGM_IO;
}

uint32_t swc_output_define(struct sw_def def)
{
    if (!def.id)
        def.id = ++def_counts[def.kind];
    if (def.kind == SW_DEF_PROCESS)
        process = def.process;
    wanted |= def.kind == SW_DEF_REGION && calls_for_file(def.region.paradigm);
    if (writer)
        check(sw_writer_define(writer, &def));
    return def.id;
}

void swc_output_events(uint32_t thread, const struct sw_event *events, size_t count)
{
    for (size_t done = 0, served; writer && done < count; done += served) {
        struct sw_scale scale;
        guard(true);
        has_events = true;
        served = swc_clock_scale(events + done, count - done, &scale);
        guard(false);
        size_t kept = served;
        while (kept && sw_scaled(&scale, events[done + kept - 1].time) > end_ns())
            kept--;
        if (kept)
            check(sw_writer_append_scaled(writer, thread, events + done, kept, &scale));
    }
}

uint32_t swc_output_depth(uint32_t thread) { return writer ? sw_writer_depth(writer, thread) : 0; }

bool swc_output_can_share(uint32_t thread) { return writer && sw_writer_has_thread(writer, thread); }

void swc_output_hold_chunk(uint32_t thread) { sw_writer_hold_chunk(writer, thread); }

void swc_output_cut_chunk(uint32_t thread) { sw_writer_cut_chunk(writer, thread); }

void swc_output_end_thread(uint32_t thread)
{
    if (writer && !is_over())
        check(sw_writer_end_thread(writer, thread));
}

/* The calls that are open stay so, and a heartbeat takes each thread to the same end. The program goes on. */
static void finish_early(void)
{
    static const char why[] = "The program outlived --duration; calls that were open then count up to that time.";
    sw_writer_flush(writer, 0);
    check(sw_writer_flush(writer, end_ns()));
    if (swc_output_stop_if_failed())
        return;
    swc_output_define((struct sw_def){SW_DEF_FACT, .fact = {"warning", why}});
    if (writer)
        check(sw_writer_finish(writer) ?: swc_outfile_write());
    swc_output_drop();
}

/* The file is made only when its first bytes are at hand, so that a kill hardly ever finds it empty. */
static int write_out(void)
{
    creation_error = swc_outfile_exists() ? 0 : swc_outfile_create();
    if (creation_error == EMFILE) /* the program may have a descriptor to spare the next time */
        return 0;
    return creation_error ?: swc_outfile_write();
}

void swc_output_flush(enum swc_flush kind)
{
    if (writer)
        anchor();
    if (writer && !is_over())
        check(swc_usage_flush(writer, kind == SWC_FLUSH_COMPLETE));
    if (writer && is_over())
        finish_early();
    if (!writer)
        return;
    uint64_t heartbeat = kind == SWC_FLUSH_HEARTBEAT || kind == SWC_FLUSH_UNWRITTEN ? swc_clock_ns(CLOCK_MONOTONIC) : 0;
    int error = kind == SWC_FLUSH_COMPLETE ? sw_writer_finish(writer) : sw_writer_flush(writer, heartbeat);
    check(error || kind == SWC_FLUSH_UNWRITTEN ? error : write_out());
}

void swc_output_drop(void)
{
    swc_outfile_close();
    swc_usage_drop();
    is_open = false;
    writer = NULL;
}

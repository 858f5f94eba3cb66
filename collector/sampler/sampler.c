/* Takes the samples of each thread, and charges its counters to them or to the call that a sample falls in. The signal
 * handler writes events only while the thread's recorder is in no call; what falls inside one waits for its end. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/stack.h"
#include "launch/settings.h"
#include "sampler/sampler.h"

enum { DEFAULT_RATE_HZ = 100, LONGEST_DEBT_NS = 50000000, LARGEST_UNWOUND_STACK = 1 << 20 };

struct sampled {
    bool begun;
    bool busy; /* with the fields below, so the handler must leave them alone */
    pid_t id;
    struct swp_triggers triggers;
    struct swp_meter meter;
    struct swp_counts outside, inside; /* of calls; the first wait for a sample */

    uint64_t cpu_ns;     /* at the last signal */
    uint64_t owed_ns;    /* CPU time that no sample stands for yet */
    uint64_t rest_until; /* in ticks */
    uintptr_t sleep_frame, sleep_return;

    /* Since the counters were last read for a sample: what is needed to tell that the thread was preempted. */
    struct stretch {
        const struct swc_recorder *recorder;
        uint64_t head, wall_ns, cpu_ns, blocks;
    } stretch;

    /* Under the process's lock. */
    struct swc_recorder *const *recorder;
    struct sampled *next, **link;
};

static SWC_THREAD_LOCAL struct sampled self;
static struct sampled *threads;
static pthread_key_t thread_key;
static uint64_t period_ns; /* 0 if no samples are taken */
static bool has_key, counting, has_yielded;

static bool is_off(const struct swc_recorder *thread)
{
    return __atomic_load_n(&swc_recording_off, __ATOMIC_RELAXED) || thread->scope.tag & SWC_SCOPE_OFF;
}

static void set_busy(bool busy)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.busy = busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void emit_counts(struct swc_recorder *thread, uint64_t time, struct swp_counts *counts)
{
    struct sw_event events[SWP_MOST_COUNTS];
    for (size_t i = 0, count = swp_meter_events(counts, time, events); i < count; i++)
        swc_emit(thread, time, events[i].shape);
}

void swc_sampler_charge(struct swc_recorder *thread, uint64_t time)
{
    set_busy(true);
    thread->counts_due = false;
    emit_counts(thread, time, &self.inside);
    set_busy(false);
}

static void read_into(struct swp_counts *counts)
{
    SWC_KEEP_ERRNO;
    set_busy(true);
    swp_meter_read(&self.meter, 0, counts);
    set_busy(false);
}

static uintptr_t return_address_of(uintptr_t frame) { return ((const uintptr_t *)frame)[1]; }

void swp_sampler_sleep(const struct swc_call *call)
{
    self.sleep_return = return_address_of(call->thread->frame);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.sleep_frame = call->thread->frame;
    if (self.begun && counting)
        read_into(&self.outside);
}

void swp_sampler_wake(const struct swc_call *call)
{
    self.sleep_frame = 0;
    if (self.begun && counting) {
        read_into(&self.inside);
        call->thread->counts_due = true;
    }
}

bool swc_sampler_is_asleep(void) { return self.sleep_frame; }

/* A timeout may jump out of its signal handler, and so out of a sleep. Then the stack has shrunk beyond the wrapper's
 * frame, or has been written over. */
static void end_abandoned_sleep(struct swc_recorder *thread, const ucontext_t *context)
{
    uintptr_t sp = swc_context_sp(context);
    bool in_handler = sp - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
    if (thread->frame == self.sleep_frame && thread->entered && !in_handler &&
        (sp - self.sleep_frame < LARGEST_UNWOUND_STACK || return_address_of(self.sleep_frame) != self.sleep_return)) {
        swc_emit(thread, swc_now(), (struct sw_shape){.kind = SW_LEAVE});
        thread->entered = false;
        thread->frame = self.sleep_frame = 0;
    }
}

/* The CPU time that this sample stands for. With both triggers, the perf event accounts for the time in the program.
 * The rest was spent in the kernel, and goes to a tick of the timer that came when the event had missed its turn. */
static uint64_t weigh(bool by_timer, uint64_t cpu_ns)
{
    uint64_t since_ns = cpu_ns - self.cpu_ns, weight_ns = self.owed_ns += since_ns;
    if (__atomic_load_n(&self.triggers.event, __ATOMIC_RELAXED) &&
        __atomic_load_n(&self.triggers.has_timer, __ATOMIC_RELAXED) &&
        !(by_timer && (since_ns > period_ns || self.owed_ns > LONGEST_DEBT_NS)))
        weight_ns = SW_MIN(weight_ns, by_timer ? since_ns : period_ns);
    self.cpu_ns = cpu_ns;
    self.owed_ns -= weight_ns;
    return weight_ns;
}

/* A thread that has neither blocked nor made a traced call was preempted for as long as it did not run. That is the
 * more likely the longer a piece of code runs, so the sample's stack is a fair place for it. */
static uint64_t end_stretch(const struct swc_recorder *thread)
{
    const struct stretch last = self.stretch;
    self.stretch = (struct stretch){thread, thread->head, swc_clock_ns(CLOCK_MONOTONIC), self.meter.cpu_ns,
                                    self.meter.usage[SW_VOLUNTARY_SWITCHES]};
    if (last.recorder != thread || last.head != thread->head || last.blocks != self.stretch.blocks)
        return 0;
    int64_t cpu_ns = (int64_t)(self.stretch.cpu_ns - last.cpu_ns);
    int64_t off_ns = (int64_t)(self.stretch.wall_ns - last.wall_ns) - cpu_ns;
    return off_ns > cpu_ns / 50 ? (uint64_t)off_ns : 0;
}

static void write_sample(struct swc_recorder *thread, const void *context, uint64_t weight_ns, bool with_counts)
{
    thread->frame = SWC_BUSY;
    swc_polls_end(thread);
    uint64_t off_ns = with_counts ? end_stretch(thread) : 0, head = thread->head;
    uint64_t now = swc_now();
    struct sw_shape sample = {.kind = SW_SAMPLE, .id = swp_stacks_path(&thread->scope, context), .size = weight_ns};
    if (off_ns)
        swc_emit(thread, now, (struct sw_shape){.kind = SW_SAMPLE, .op = 1, .id = sample.id, .size = off_ns});
    swc_emit(thread, now, sample);
    if (with_counts)
        emit_counts(thread, now, &self.outside);
    if (thread->head >= thread->mark)
        swc_recorder_hand_over(thread);
    self.stretch.head += thread->head - head;
    thread->frame = 0;
}

struct interruption {
    bool by_timer;
    const void *context;
};

static void take_sample(void *data)
{
    const struct interruption *interruption = data;
    struct swc_recorder *thread = swc_self;
    if (thread && self.sleep_frame)
        end_abandoned_sleep(thread, interruption->context);
    /* Counters are read no more often than the kernel updates its split of user and system time. */
    bool with_counts = interruption->by_timer || !__atomic_load_n(&self.triggers.has_timer, __ATOMIC_RELAXED);
    bool hidden = !thread || is_off(thread) || (thread->frame == SWC_BUSY && !thread->entered);
    if (with_counts)
        swp_meter_read(&self.meter, 0, &self.outside);
    uint64_t weight_ns =
        weigh(interruption->by_timer, with_counts ? self.meter.cpu_ns : swc_clock_ns(CLOCK_THREAD_CPUTIME_ID));
    if (hidden) {
        self.outside = (struct swp_counts){0};
    } else if (!thread->frame) {
        write_sample(thread, interruption->context, weight_ns, with_counts);
    } else if (thread->entered && with_counts) {
        for (size_t i = 0; i < SWP_MOST_COUNTS; i++)
            self.inside.of[i] += self.outside.of[i];
        self.outside = (struct swp_counts){0};
        thread->counts_due = true;
    }
    if (hidden || thread->frame)
        self.stretch.recorder = NULL;
    swc_process_flush_if_due(0);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    SWC_KEEP_ERRNO;
    uint64_t start = swc_now();
    if (!self.begun || self.busy || (info->si_code != SI_TIMER && start < self.rest_until) || !swc_process_is_own())
        return;
    swc_signal_stack_run(take_sample, &(struct interruption){info->si_code == SI_TIMER, context});
    /* However deep the stack and high the rate, the program keeps half of its time. */
    self.rest_until = 2 * swc_now() - start;
}

static void at_thread_exit(void *unused)
{
    (void)unused;
    swc_sampler_end_thread(swc_self);
    swc_signal_stack_release();
}

static const char signal_is_taken[] = "Sampling stopped: the program has its own handler for SIGURG.";

static void put_rate(uint64_t rate_hz)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, rate_hz);
    swc_fact("sample_rate", text);
}

static void start(void)
{
    const char *rate = getenv(SW_ENV_SAMPLE), *counters = getenv(SW_ENV_COUNTERS);
    uint64_t rate_hz = rate ? strtoul(rate, NULL, 10) : DEFAULT_RATE_HZ;
    uint64_t period = rate_hz ? SW_MAX(SWC_NS_PER_SECOND / rate_hz, 1) : 0;
    has_key = pthread_key_create(&thread_key, at_thread_exit) == 0;
    if ((counting = period || counters))
        swp_meter_start(counters);
    uint64_t reached_ns = period ? swp_triggers_start(period, rate) : 0;
    if (!reached_ns)
        return;
    swp_stacks_start();
    if (!swp_disguise_start(on_signal)) {
        swc_warn(signal_is_taken);
        return;
    }
    period_ns = period;
    put_rate(SWC_NS_PER_SECOND / reached_ns);
}

/* The first sample of a new thread comes early by a random part of the period, so that short threads get their share.
 */
static uint64_t head_start_ns(void)
{
    return self.id == getpid() ? 0 : ((uint64_t)self.id * 0x9e3779b97f4a7c15 >> 32) % period_ns;
}

static void begin(void)
{
    self = (struct sampled){.id = (pid_t)syscall(SYS_gettid), .recorder = &swc_self, .link = &threads};
    if (counting)
        swp_meter_open(&self.meter);
    self.cpu_ns = self.meter.cpu_ns;
    swp_disguise_thread(true);
    if (period_ns) {
        self.owed_ns = head_start_ns();
        swp_triggers_arm(&self.triggers, period_ns - self.owed_ns);
    }
    SWC_LOCKED;
    if ((self.next = threads))
        threads->link = &self.next;
    threads = &self;
    self.begun = true;
    if (has_yielded)
        swp_triggers_disarm(&self.triggers);
}

void swc_sampler_begin_thread(struct swc_recorder *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (self.begun)
        return;
    SWC_KEEP_ERRNO;
    /* What the libraries that are called here do is not the program's. */
    uintptr_t frame = thread->frame;
    thread->frame = SWC_BUSY;
    pthread_once(&once, start);
    if (has_key && pthread_setspecific(thread_key, &self) == 0) {
        swc_signal_stack_provide();
        begin();
    } else {
        swc_out_of_memory();
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->frame = frame;
}

/* Writes all that the calling thread has counted. */
static void settle(struct swc_recorder *thread)
{
    if (!self.begun || !counting || !thread || !thread->ring)
        return;
    set_busy(true);
    uintptr_t frame = thread->frame;
    thread->frame = SWC_BUSY;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    swp_meter_read(&self.meter, 0, &self.outside);
    swc_polls_end(thread);
    emit_counts(thread, swc_now(), &self.inside);
    if (!is_off(thread))
        emit_counts(thread, swc_now(), &self.outside);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->frame = frame;
    set_busy(false);
}

void swc_sampler_end_thread(struct swc_recorder *thread)
{
    if (!self.begun || !swc_process_is_own())
        return;
    SWC_KEEP_ERRNO;
    swp_triggers_disarm(&self.triggers);
    settle(thread);
    swp_disguise_thread(false);
    SWC_LOCKED;
    self.begun = false;
    *self.link = self.next;
    if (self.next)
        self.next->link = self.link;
    swp_meter_close(&self.meter);
}

/* A thread that still runs is left alone, and misses at most a sample's worth. One that is blocked cannot be asked, and
 * may have counted much since it last ran for long. */
void swc_sampler_end_process(void)
{
    swc_sampler_end_thread(swc_self);
    SWC_LOCKED;
    swc_recorders_drain();
    for (const struct sampled *other = threads; other && counting; other = other->next) {
        const struct swc_recorder *thread = __atomic_load_n(other->recorder, __ATOMIC_RELAXED);
        if (!thread || !swc_output_depth(thread->id) || thread->in_polls || is_off(thread))
            continue;
        struct swp_meter meter = other->meter;
        struct swp_counts counts = other->outside;
        for (size_t i = 0; i < SWP_MOST_COUNTS; i++)
            counts.of[i] += other->inside.of[i];
        swp_meter_read(&meter, other->id, &counts);
        struct sw_event events[SWP_MOST_COUNTS];
        swc_output_events(thread->id, events, swp_meter_events(&counts, swc_now(), events));
    }
}

void swc_sampler_suspend(bool suspended)
{
    if (suspended)
        settle(swc_self);
    swp_disguise_thread(!suspended && self.begun);
}

void swc_sampler_forked(bool goes_on)
{
    for (struct sampled *parents = threads; parents; parents = parents->next)
        swp_meter_close(&parents->meter);
    threads = NULL;
    self.begun = false;
    if (goes_on)
        begin();
    else
        swp_disguise_end();
}

void swp_sampler_yield(void)
{
    {
        SWC_LOCKED;
        has_yielded = true;
        for (struct sampled *thread = threads; thread; thread = thread->next)
            swp_triggers_disarm(&thread->triggers);
    }
    swp_disguise_end();
    put_rate(0);
    swc_warn(signal_is_taken);
}

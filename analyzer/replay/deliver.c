/* Hands a location's finished calls to the sink in their order, each once its partners are known. */
#include "replay/state.h"

static void flush(struct sw_worker *worker)
{
    struct sw_batch *batch = worker->batch;
    const struct sw_sink *sink = &worker->replay->sink;
    batch->present = 0;
    for (int kind = 0; batch->count && kind < SW_SITUATION_END; kind++)
        batch->present |= (batch->counts[kind] > 0) << kind;
    if (batch->count && !worker->error)
        worker->error = sink->batch(sink->context, worker->index, batch);
    batch->count = 0;
    memset(batch->counts, 0, sizeof batch->counts);
}

SW_INLINE size_t next_index(struct sw_worker *worker, enum sw_situation situation)
{
    struct sw_batch *batch = worker->batch;
    if (SW_UNLIKELY(batch->count == SW_BATCH_CAPACITY))
        flush(worker);
    size_t index = (size_t)batch->counts[situation]++, place = (size_t)batch->count++;
    batch->order[place] = situation;
    return index;
}

/* Adds a record to the batch, if anyone wants it. */
#define EMIT(worker, name, ...)                                                                                        \
    do {                                                                                                               \
        if (sw_wanted(worker, SW_ON_##name)) {                                                                         \
            size_t index_ = next_index(worker, SW_ON_##name);                                                          \
            (worker)->batch->on_##name[index_] = __VA_ARGS__;                                                          \
        }                                                                                                              \
    } while (0)

static bool is_ready(const struct sw_actor *actor, const struct sw_call *call, const struct sw_step *steps,
                     double frontier_ns)
{
    for (const struct sw_step *step = steps; step < steps + call->steps; step++) {
        if (step->kind == SW_STEP_SEND || step->kind == SW_STEP_ARRIVE)
            continue;
        if (step->kind == SW_STEP_DEPART ? actor->attendances.at[step->ref].answered
                                         : actor->transfers.at[step->ref].answered)
            continue;
        /* A receive that is posted after a send has completed cannot have held it up. */
        if (step->kind != SW_STEP_SEND_DONE || call->leave_ns >= frontier_ns)
            return false;
    }
    return true;
}

static inline bool is_matched(const struct sw_transfer *transfer)
{
    return transfer->answered && transfer->site.location >= 0;
}

SW_INLINE void emit_message(struct sw_worker *worker, enum sw_situation situation, const struct sw_location *location,
                            struct sw_site site, const struct sw_site *send, const struct sw_transfer *transfer)
{
    if (!sw_wanted(worker, situation))
        return;
    size_t index = next_index(worker, situation);
    struct sw_batch *batch = worker->batch;
    struct sw_message *message = &(situation == SW_ON_send      ? batch->on_send
                                   : situation == SW_ON_receive ? batch->on_receive
                                                                : batch->on_probe)[index];
    sw_put_site(&message->site, site);
    if (situation == SW_ON_send)
        sw_put_site(&message->send, site);
    else
        message->send = *send;
    message->bytes = transfer->bytes;
    message->initiatives = location->initiatives;
    message->comm = (int32_t)transfer->comm;
    message->peer = transfer->peer;
    message->peer_rank = transfer->peer_rank;
    message->tag = transfer->tag;
    message->count = 1;
}

static const struct sw_site no_site = {.location = -1};

/* Of the messages that a call completed, those whose partners came last. */
struct latest {
    const struct sw_transfer *received, *sent;
    bool any;
};

SW_INLINE void deliver_completion(struct sw_location *location, struct sw_site site, struct latest latest)
{
    struct sw_worker *worker = location->actor->worker;
    if (!sw_wanted(worker, SW_ON_completion))
        return;
    const struct sw_transfer *received = latest.received, *sent = latest.sent;
    struct sw_completion *completion = &worker->batch->on_completion[next_index(worker, SW_ON_completion)];
    sw_put_site(&completion->site, site);
    completion->last_send = *(received ? &received->site : &no_site);
    completion->last_receive = *(sent ? &sent->site : &no_site);
    completion->last_send_bytes = received ? received->bytes : 0;
    completion->last_receive_bytes = sent ? sent->bytes : 0;
    completion->initiatives = location->initiatives;
    completion->last_send_peer = received ? received->peer : -1;
    completion->overtakes = sent && sent->overtakes;
}

static void deliver_collective(struct sw_location *location, const struct sw_call *call, uint32_t ref,
                               double last_message_ns)
{
    struct sw_actor *actor = location->actor;
    struct sw_meeting *record = &actor->attendances.at[ref].record;
    record->site = sw_site_of(location, call, record->site.time_ns);
    record->last_message_ns = last_message_ns;
    if (record->op == SW_COLL_INIT) {
        location->timeline.init = record->site;
        location->timeline.init.time_ns = fmin(record->first_end_ns, call->leave_ns);
    } else if (record->op == SW_COLL_FINALIZE) {
        location->timeline.finalize = record->site;
    }
    EMIT(actor->worker, collective, *record);
    location->initiatives++;
    sw_attendance_drop(actor, ref);
}

/* Delivers the one-sided situation that begins at this step, and returns its last step. */
static const struct sw_step *deliver_rma(struct sw_actor *actor, const struct sw_site *site, const struct sw_step *step)
{
    struct sw_rma record = {*site, SW_NO_SITE, SW_NO_SITE, SW_NO_SITE, .last_access_ns = -INFINITY};
    for (; !sw_describe_rma(actor, step, &record); step++)
        sw_transfer_drop(actor, step->ref);
    EMIT(actor->worker, rma, record);
    return step;
}

/* Delivers a step that is no message's, and returns the last that belongs to it. */
static const struct sw_step *deliver_other(struct sw_location *location, const struct sw_call *call,
                                           const struct sw_step *step)
{
    struct sw_actor *actor = location->actor;
    struct sw_worker *worker = actor->worker;
    if (step->kind >= SW_STEP_ARRIVE && location->keeps_segments)
        sw_note_meeting(location, call, step);
    if (step->kind == SW_STEP_ARRIVE)
        sw_attendance_drop(actor, step->ref);
    if (step->kind >= SW_STEP_ARRIVE)
        return step;
    const struct sw_transfer *transfer = &actor->transfers.at[step->ref];
    const struct sw_site site = sw_site_of(location, call, step->time_ns);
    location->timeline.slots.at[call->slot].has_polled |= step->kind == SW_STEP_POLLS;
    if (step->kind == SW_STEP_PROBE)
        emit_message(worker, SW_ON_probe, location, site, is_matched(transfer) ? &transfer->site : &no_site, transfer);
    else if (step->kind == SW_STEP_POLLS)
        EMIT(worker, polls, (struct sw_visits){site, transfer->bytes, transfer->aux});
    else if (step->kind == SW_STEP_IO)
        EMIT(worker, io, (struct sw_file_access){site, transfer->bytes, transfer->op, (int32_t)transfer->scope});
    else if (step->kind == SW_STEP_AWAIT)
        EMIT(worker, sync, sw_describe_sync(location, &site, transfer));
    else
        step = deliver_rma(actor, &site, step);
    sw_transfer_drop(actor, step->ref);
    return step;
}

static void deliver_collectives(struct sw_location *location, const struct sw_call *call, const struct sw_step *steps,
                                struct latest latest)
{
    double last_message_ns = fmax(latest.received ? latest.received->site.enter_ns : -INFINITY,
                                  latest.sent ? latest.sent->site.enter_ns : -INFINITY);
    for (size_t i = 0; i < call->steps; i++)
        if (steps[i].kind == SW_STEP_DEPART)
            deliver_collective(location, call, steps[i].ref, last_message_ns);
}

static __attribute__((noinline)) void deliver_message(struct sw_location *location, const struct sw_call *call,
                                                      const struct sw_step *step)
{
    struct sw_worker *worker = location->actor->worker;
    const struct sw_transfer *transfer = &location->actor->transfers.at[step->ref];
    const struct sw_site site = sw_site_of(location, call, step->time_ns);
    if (step->kind == SW_STEP_SEND) {
        emit_message(worker, SW_ON_send, location, site, NULL, transfer);
        location->initiatives++;
    } else {
        emit_message(worker, SW_ON_receive, location, site, is_matched(transfer) ? &transfer->site : &no_site,
                     transfer);
    }
}

SW_INLINE void deliver_receive(struct sw_location *location, const struct sw_call *call, const struct sw_step *step,
                               const struct sw_transfer *receive, struct sw_flow *flow)
{
    bool matched = is_matched(receive);
    if (SW_UNLIKELY(!matched))
        location->actor->worker->counts.unmatched_receives++;
    else if (location->keeps_segments)
        *SW_PUSH(location->timeline.dependencies) = (struct sw_dependency){call->work_ns,
                                                                           call->leave_ns,
                                                                           (uint64_t)receive->number,
                                                                           call->sends,
                                                                           .partner = receive->site.location,
                                                                           SW_DEPENDENCY_RECEIVE};
    if (SW_LIKELY(flow && matched && receive->site.time_ns >= location->late_send_ns))
        sw_add_to_flow(flow, receive->bytes);
    else
        deliver_message(location, call, step);
}

SW_INLINE void deliver_call(struct sw_location *location, const struct sw_call *call, const struct sw_step *steps,
                            bool sifts)
{
    struct sw_actor *actor = location->actor;
    struct sw_slot *slot = &location->timeline.slots.at[call->slot];
    struct latest latest = {0};
    double received_ns = -INFINITY, sent_ns = -INFINITY; /* when those partners entered */
    bool others = false;
    for (const struct sw_step *step = steps, *end = steps + call->steps; step < end; step++) {
        if (SW_UNLIKELY(step->kind > SW_STEP_RECEIVE)) {
            others = true;
            step = deliver_other(location, call, step);
            continue;
        }
        const struct sw_transfer *transfer = &actor->transfers.at[step->ref];
        double partner_ns = is_matched(transfer) ? transfer->site.enter_ns : NAN;
        if (step->kind == SW_STEP_RECEIVE) {
            latest.any = true;
            latest.received = partner_ns > received_ns ? transfer : latest.received;
            received_ns = SW_MAX(partner_ns, received_ns);
            deliver_receive(location, call, step, transfer, sifts ? &slot->received : NULL);
        } else if (step->kind == SW_STEP_SEND_DONE) {
            latest.any = true;
            partner_ns = partner_ns < call->leave_ns ? partner_ns : NAN;
            latest.sent = partner_ns >= sent_ns ? transfer : latest.sent;
            sent_ns = SW_MAX(partner_ns, sent_ns);
        } else {
            deliver_message(location, call, step);
        }
        sw_transfer_drop(actor, step->ref); /* what `latest` needs stays there until the next transfer is made */
    }
    if (latest.any && (SW_MAX(received_ns, sent_ns) > call->enter_ns || !sifts || slot->has_polled)) {
        if (received_ns > call->enter_ns)
            location->late_send_ns = SW_MAX(location->late_send_ns, latest.received->site.time_ns);
        deliver_completion(location, sw_site_of(location, call, call->leave_ns), latest);
    }
    if (SW_UNLIKELY(others))
        deliver_collectives(location, call, steps, latest);
    if (SW_UNLIKELY(location->keeps_visits) && call->is_visit)
        EMIT(actor->worker, call, sw_site_of(location, call, call->leave_ns));
}

/* For all that is not sifted, and for what counts for nothing. */
static __attribute__((noinline)) void deliver_whole_call(struct sw_location *location, const struct sw_call *call,
                                                         const struct sw_step *steps)
{
    struct sw_worker *worker = location->actor->worker;
    if (!sw_is_recorded(call, &location->timeline.slots.at[call->slot]))
        worker->wanted = 0;
    deliver_call(location, call, steps, false);
    worker->wanted = worker->replay->sink.wanted;
}

/* A pattern may ask at a mark what others have counted. Each takes a whole batch at once, so the mark gets its own. */
static void deliver_mark(struct sw_worker *worker, const struct sw_hit *mark)
{
    flush(worker);
    EMIT(worker, mark, *mark);
    flush(worker);
}

void sw_deliver_calls(struct sw_location *location, double frontier_ns, double horizon_ns)
{
    struct sw_worker *worker = location->actor->worker;
    size_t calls = 0, steps = 0, raws = 0, marks = 0;
    location->timeline.sure_sends = location->sends;
    if (!location->calls.count)
        return;
    SW_RESERVE(location->steps, 1);
    worker->batch->location = location->index;
    for (; calls < location->calls.count; calls++) {
        const struct sw_call *call = &location->calls.at[calls];
        const struct sw_step *first = location->steps.at + steps;
        if (call->is_raw) {
            if (call->is_mark)
                deliver_mark(worker, &location->marks.at[marks++]);
            else
                EMIT(worker, event, location->raws.at[raws]);
            raws += !call->is_mark;
            continue;
        }
        if (call->leave_ns >= horizon_ns && !is_ready(location->actor, call, first, frontier_ns)) {
            location->timeline.sure_sends = call->sends;
            break;
        }
        if (location->sifts) {
            location->initiatives += call->sends - location->delivered_sends;
            location->delivered_sends = call->sends;
        }
        if (SW_LIKELY(location->sifts && call->is_visit))
            deliver_call(location, call, first, true);
        else
            deliver_whole_call(location, call, first);
        steps += call->steps;
    }
    flush(worker);
    SW_SHIFT(location->calls, calls);
    SW_SHIFT(location->steps, steps);
    SW_SHIFT(location->raws, raws);
    SW_SHIFT(location->marks, marks);
}

static void deliver_flows(struct sw_worker *worker, struct sw_site site, const struct sw_slot *slot)
{
    for (size_t has_data = 0; has_data < 2; has_data++) {
#define SUM(flow)                                                                                                      \
    (struct sw_message) { site, no_site, has_data ? (flow).bytes : 0, .count = (double)(flow).messages[has_data] }
        if (slot->sent.messages[has_data])
            EMIT(worker, send, SUM(slot->sent));
        if (slot->received.messages[has_data])
            EMIT(worker, receive, SUM(slot->received));
    }
}

void sw_deliver_profile(struct sw_location *location)
{
    struct sw_worker *worker = location->actor->worker;
    const struct sw_timeline *timeline = &location->timeline;
    worker->batch->location = location->index;
    for (uint32_t i = 0; i < timeline->slots.count; i++) {
        struct sw_call whole = {timeline->start_ns, timeline->end_ns, i};
        const struct sw_slot *slot = &timeline->slots.at[i];
        deliver_flows(worker, sw_site_of(location, &whole, whole.leave_ns), slot);
        EMIT(worker, profile,
             (struct sw_profile){sw_site_of(location, &whole, whole.leave_ns), slot->visits, slot->time_ns,
                                 slot->off_cpu_ns, slot->samples, slot->phase, (int32_t)slot->line});
    }
    flush(worker);
}

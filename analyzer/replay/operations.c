/* What happens inside calls: events become steps, requests tie a start to its end, and the end of the call
 * makes its steps known to other processes. */
#include "replay/charge.h"
#include "replay/messages.h"

void sw_drop_request(struct sw_actor *actor, struct sw_request request)
{
    if (request.kind == SW_COLL_BEGIN)
        sw_attendance_drop(actor, request.ref);
    else if (request.kind && request.ref != SW_NONE)
        sw_transfer_drop(actor, request.ref);
}

uint64_t sw_drop_requests(struct sw_actor *actor)
{
    uint64_t open = 0;
    SW_EACH (request, actor->requests) {
        open += request->kind != 0;
        sw_drop_request(actor, *request);
        request->kind = 0;
    }
    actor->undecided.count = 0;
    return open;
}

/* Gives the site at which the receive was posted, and forgets it; SW_NO_SITE if it is not undecided. */
static struct sw_site decide(struct sw_actor *actor, uint32_t request)
{
    SW_EACH (undecided, actor->undecided)
        if (undecided->request == request) {
            struct sw_site site = undecided->site;
            *undecided = actor->undecided.at[--actor->undecided.count];
            return site;
        }
    return SW_NO_SITE;
}

static void put_off(struct sw_location *location, uint32_t request, double time_ns)
{
    const struct sw_frame *frame = location->open_calls ? sw_top_frame(location) : NULL;
    struct sw_call call = {frame ? frame->enter_ns : time_ns, time_ns, sw_current_slot(location)};
    decide(location->actor, request);
    *SW_PUSH(location->actor->undecided) = (struct sw_undecided){sw_site_of(location, &call, time_ns), request};
}

static void start_send(struct sw_location *location, const struct sw_resolved *resolved, double time_ns)
{
    struct sw_actor *actor = location->actor;
    struct sw_shape storage;
    const struct sw_shape *end = resolved->id ? sw_next_outcome(location, resolved->id, &storage) : NULL;
    uint32_t ref = sw_transfer_from(actor, resolved);
    struct sw_transfer *send = &actor->transfers.at[ref];
    send->holders = 2;
    if (end && end->kind == SW_CANCELLED) {
        send->answered = true;
    } else {
        send->number = sw_take_number(resolved);
        actor->worker->counts.unmatched_sends += send->answered;
    }
    sw_add_step(location, SW_STEP_SEND, ref, time_ns);
    if (resolved->id)
        sw_open_request(actor, resolved->id, SW_SEND, ref);
    else
        sw_add_step(location, SW_STEP_SEND_DONE, ref, time_ns);
}

/* The caller holds it. */
static uint32_t new_receive(struct sw_location *location, const struct sw_resolved *resolved, double time_ns)
{
    struct sw_actor *actor = location->actor;
    uint32_t ref = sw_transfer_from(actor, resolved);
    actor->transfers.at[ref].number = sw_take_number(resolved);
    actor->transfers.at[ref].holders++;
    sw_add_step(location, SW_STEP_POST, ref, time_ns);
    return ref;
}

/* Receives match in posting order, so this one joins the channel on which it will turn out to get its message. */
static void start_receive(struct sw_location *location, const struct sw_shape *shape,
                          const struct sw_resolved *resolved, double time_ns)
{
    struct sw_shape storage;
    const struct sw_shape *end = sw_next_outcome(location, shape->id, &storage);
    uint32_t ref = SW_NONE;
    if (end == &storage && end->kind == SW_RECV) {
        struct sw_resolved late = sw_resolve(location, end);
        ref = new_receive(location, &late, time_ns);
    } else if (end && end->kind == SW_RECV) {
        ref = new_receive(location, &location->resolved.at[end - location->chunk.shapes], time_ns);
    } else if (sw_has_envelope(shape) && !(end && end->kind == SW_CANCELLED)) {
        ref = new_receive(location, resolved, time_ns);
    } else if (!end && location->growing) {
        put_off(location, shape->id, time_ns);
    } else if (!end) {
        sw_forget_receive_counts(location);
    }
    sw_open_request(location->actor, shape->id, SW_RECV_POST, ref);
}

uint32_t sw_unposted_receive(struct sw_actor *actor, const struct sw_resolved *resolved)
{
    uint32_t ref = sw_transfer_from(actor, resolved);
    struct sw_site posted = decide(actor, resolved->id);
    if (posted.location < 0)
        actor->transfers.at[ref].answered = true;
    if (!actor->transfers.at[ref].answered)
        actor->transfers.at[ref].number = sw_take_number(resolved);
    sw_post_receive(actor, ref, posted);
    return ref;
}

/* A finished trace tells in time that a receive will be cancelled. In a growing one, it may be in its channel. */
static void abandon(struct sw_actor *actor, const struct sw_shape *shape)
{
    uint32_t ref = sw_close_request(actor, shape->id, SW_RECV_POST);
    decide(actor, shape->id);
    if (ref == SW_NONE)
        return;
    if (shape->kind == SW_CANCELLED)
        sw_withdraw_receive(actor, ref);
    sw_transfer_drop(actor, ref);
}

static void probe(struct sw_location *location, const struct sw_resolved *resolved, double time_ns)
{
    uint32_t ref = sw_transfer_from(location->actor, resolved);
    location->actor->transfers.at[ref].peeks = true;
    location->actor->transfers.at[ref].number = resolved->count ? *resolved->count : -1;
    sw_add_step(location, SW_STEP_PROBE, ref, time_ns);
}

static void begin_collective(struct sw_location *location, const struct sw_shape *shape,
                             const struct sw_resolved *resolved, double time_ns)
{
    struct sw_actor *actor = location->actor;
    const struct sw_roster *roster = actor->worker->replay->roster;
    struct sw_attendance attendance = {.number = -1, .scope = shape->scope, .holders = shape->id ? 2 : 1};
    attendance.record = (struct sw_meeting){.site.time_ns = time_ns,
                                            .last = SW_NO_SITE,
                                            .awaited = SW_NO_SITE,
                                            .first_out = SW_NO_SITE,
                                            .end_ns = INFINITY,
                                            .first_end_ns = INFINITY,
                                            .first_dependent_end_ns = INFINITY,
                                            .last_access_ns = -INFINITY,
                                            .sent = (double)shape->size,
                                            .received = (double)shape->aux,
                                            .op = shape->op,
                                            .comm = (int32_t)resolved->comm,
                                            .blocking = !shape->id};
    if (resolved->comm != SW_NONE) {
        const uint32_t *parties = roster->comms.at[resolved->comm].parties;
        bool inter = parties[1] != SW_NONE;
        attendance.record.comm_size =
            (int32_t)(roster->parties.at[parties[0]].size + (inter ? roster->parties.at[parties[1]].size : 0));
        attendance.record.is_root =
            shape->peer == (inter ? SW_ROOT_SELF : (int32_t)actor->member->comms.at[shape->scope].rank);
        SW_EXTEND(actor->meetings, (size_t)shape->scope + 1);
        int64_t told = sw_take_number(resolved), counted = actor->meetings.at[shape->scope]++;
        attendance.number = actor->after_loss ? told : counted;
    }
    attendance.answered = attendance.number < 0;
    actor->worker->counts.collectives++;
    actor->worker->counts.unmatched_collectives += attendance.answered;

    uint32_t ref = (uint32_t)actor->attendances.count;
    if (actor->free_attendances.count)
        actor->attendances.at[ref = actor->free_attendances.at[--actor->free_attendances.count]] = attendance;
    else
        *SW_PUSH(actor->attendances) = attendance;
    sw_add_step(location, SW_STEP_ARRIVE, ref, time_ns);
    if (shape->id) {
        sw_next_outcome(location, shape->id, &(struct sw_shape){0});
        sw_open_request(actor, shape->id, SW_COLL_BEGIN, ref);
    } else {
        location->open_meeting = ref;
    }
}

static void end_collective(struct sw_location *location, const struct sw_shape *shape, double time_ns)
{
    struct sw_actor *actor = location->actor;
    uint32_t ref = shape->id ? sw_close_request(actor, shape->id, SW_COLL_BEGIN) : location->open_meeting;
    if (ref == SW_NONE)
        return;
    if (!shape->id) {
        actor->attendances.at[ref].holders++;
        location->open_meeting = SW_NONE;
    }
    actor->attendances.at[ref].record.end_ns = time_ns;
    sw_add_step(location, SW_STEP_DEPART, ref, time_ns);
}

void sw_read_operation(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                       double time_ns)
{
    struct sw_actor *actor = location->actor;
    uint32_t ref;
    switch (resolved->kind) {
    case SW_SEND:
        start_send(location, resolved, time_ns);
        break;
    case SW_SEND_DONE:
        if ((ref = sw_close_request(actor, resolved->id, SW_SEND)) != SW_NONE)
            sw_add_step(location, SW_STEP_SEND_DONE, ref, time_ns);
        break;
    case SW_RECV_POST:
        if (shape->id)
            start_receive(location, shape, resolved, time_ns);
        break;
    case SW_RECV:
        ref = resolved->id ? sw_end_receive(actor, resolved) : new_receive(location, resolved, time_ns);
        sw_add_step(location, SW_STEP_RECEIVE, ref, time_ns);
        break;
    case SW_CANCELLED:
    case SW_FREED:
        abandon(actor, shape);
        break;
    case SW_PROBE:
        probe(location, resolved, time_ns);
        break;
    case SW_COLL_BEGIN:
        begin_collective(location, shape, resolved, time_ns);
        break;
    case SW_COLL_END:
        end_collective(location, shape, time_ns);
        break;
    case SW_RMA_ACCESS:
    case SW_RMA_SYNC:
        if (resolved->comm != SW_NONE)
            sw_read_rma(location, shape, resolved, time_ns);
        if (resolved->comm != SW_NONE && shape->kind == SW_RMA_ACCESS && shape->tag && shape->size)
            sw_read_sync(location, shape, resolved, time_ns);
        break;
    case SW_LOCK_ACQUIRE:
    case SW_LOCK_RELEASE:
        if (!shape->scope || shape->size)
            sw_read_sync(location, shape, resolved, time_ns);
        else if (resolved->comm != SW_NONE)
            sw_read_rma(location, shape, resolved, time_ns);
        break;
    case SW_SIGNAL:
    case SW_AWAIT:
        sw_read_sync(location, shape, resolved, time_ns);
        break;
    case SW_IO:
        ref = sw_transfer_from(actor, resolved);
        actor->transfers.at[ref].answered = true;
        sw_add_step(location, SW_STEP_IO, ref, time_ns);
        break;
    case SW_MARK:
        sw_read_mark(location, shape, time_ns);
        break;
    case SW_LOST:
        actor->worker->counts.lost_events += shape->size;
        break;
    default:
        break;
    }
}

static inline struct sw_arrival arrival_of(const struct sw_location *location, uint32_t ref, const struct sw_call *call,
                                           double time_ns)
{
    const struct sw_actor *actor = location->actor;
    const struct sw_attendance *attendance = &actor->attendances.at[ref];
    const struct sw_meeting *record = &attendance->record;
    const struct sw_roster *roster = actor->worker->replay->roster;
    const struct sw_membership *membership = &actor->member->comms.at[attendance->scope];
    uint32_t before = membership->side ? roster->parties.at[roster->comms.at[membership->comm].parties[0]].size : 0;
    return (struct sw_arrival){sw_site_of(location, call, time_ns),
                               record->blocking ? record->end_ns : INFINITY,
                               attendance->number,
                               membership->comm,
                               actor->index,
                               ref,
                               attendance->scope,
                               before + membership->rank,
                               (uint16_t)record->op,
                               record->sent > 0,
                               record->received > 0,
                               record->is_root};
}

static void arrive(struct sw_location *location, uint32_t ref, const struct sw_call *call, double time_ns)
{
    struct sw_actor *actor = location->actor;
    struct sw_attendance *attendance = &actor->attendances.at[ref];
    if (location->open_meeting == ref)
        location->open_meeting = SW_NONE;
    if (attendance->answered)
        return;
    struct sw_arrival arrival = arrival_of(location, ref, call, time_ns);
    attendance->holders++;
    if (attendance->record.op == SW_COLL_WIN_FENCE)
        sw_publish_fence(actor, attendance->scope, &arrival);
    sw_mail_arrival(actor->worker, &arrival);
}

void sw_announce_call(struct sw_location *location, const struct sw_frame *frame, double now_ns)
{
    struct sw_actor *actor = location->actor;
    const struct sw_call call = {frame->enter_ns, now_ns, frame->slot};
    SW_VEC(struct sw_step) sends = {0};
    size_t kept = frame->first_step;
    for (size_t i = frame->first_step; i < location->pending.count; i++) {
        const struct sw_step step = location->pending.at[i];
        *(step.kind == SW_STEP_SEND ? SW_PUSH(sends) : &location->pending.at[kept++]) = step;
        if (step.kind != SW_STEP_ARRIVE)
            continue;
        struct sw_attendance *attendance = &actor->attendances.at[step.ref];
        if (!attendance->answered && !attendance->announced) {
            struct sw_arrival arrival = arrival_of(location, step.ref, &call, step.time_ns);
            attendance->announced = arrival.is_early = arrival.answered = true;
            sw_mail_arrival(actor->worker, &arrival);
        }
    }
    for (size_t i = 0; i < sends.count; i++)
        location->pending.at[kept + i] = sends.at[i];
    sw_publish_call(location, &call, kept);
    free(sends.at);
}

static void publish_send(struct sw_location *location, const struct sw_step *step, const struct sw_call *call,
                         double work_ns)
{
    struct sw_actor *actor = location->actor;
    const struct sw_transfer *send = &actor->transfers.at[step->ref];
    struct sw_slot *slot = &location->timeline.slots.at[call->slot];
    if (location->sifts && sw_is_recorded(call, slot)) {
        const struct sw_sink *sink = &actor->worker->replay->sink;
        sw_add_to_flow(&slot->sent, send->bytes);
        sink->sent(sink->context, location->index, send->peer_rank, send->bytes, 1);
    }
    uint32_t ordinal = sw_count_send(location, send->answered ? SW_NONE : send->member, work_ns);
    sw_send_transfer(actor, step->ref, sw_site_of(location, call, step->time_ns), ordinal);
}

void sw_publish_call(struct sw_location *location, const struct sw_call *call, size_t first_step)
{
    struct sw_actor *actor = location->actor;
    size_t steps_before = location->steps.count;
    double work_ns = call->enter_ns - location->timeline.start_ns - location->timeline.network_ns;
    for (size_t i = first_step; i < location->pending.count; i++) {
        const struct sw_step *step = &location->pending.at[i];
        if (step->kind == SW_STEP_SEND) {
            publish_send(location, step, call, work_ns);
        } else if (step->kind == SW_STEP_POST || step->kind == SW_STEP_PROBE) {
            sw_post_receive(actor, step->ref, sw_site_of(location, call, step->time_ns));
        } else if (step->kind == SW_STEP_ARRIVE) {
            arrive(location, step->ref, call, step->time_ns);
        } else if (step->kind >= SW_STEP_ACCESS && step->kind <= SW_STEP_UNLOCK) {
            sw_publish_rma(location, step, call);
        } else if (step->kind == SW_STEP_SIGNAL || step->kind == SW_STEP_AWAIT) {
            sw_publish_sync(location, step, call);
        }
        if (step->kind == SW_STEP_POST || step->kind == SW_STEP_SIGNAL ||
            (step->kind == SW_STEP_SEND && location->sifts))
            sw_transfer_drop(actor, step->ref);
        else if (step->kind == SW_STEP_ARRIVE && !location->keeps_segments)
            sw_attendance_drop(actor, step->ref);
        else
            *SW_PUSH(location->steps) = (struct sw_step){step->time_ns, step->kind, step->ref};
    }
    location->pending.count = first_step;
    uint32_t steps = (uint32_t)(location->steps.count - steps_before);
    if (steps || (location->keeps_visits && call->is_visit))
        *SW_PUSH(location->calls) = (struct sw_call){call->enter_ns, call->leave_ns,           call->slot,        steps,
                                                     call->is_visit, .sends = location->sends, .work_ns = work_ns};
}

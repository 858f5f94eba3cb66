/* Most events are in calls that hold nothing but plain messages. Such a call is looked at to its end first. It then
 * needs no frame, and its messages go out as they are read. */
#include "replay/charge.h"
#include "replay/messages.h"

/* Where the time before the call goes. Leaves the frame as sw_charge_caller() would. */
SW_INLINE uint32_t slot_before(struct sw_location *location, struct sw_frame *frame, struct sw_resolved *callee)
{
    uint64_t place = sw_pair(frame->slot, frame->last_child);
    size_t way = callee->places[0] != place;
    if (SW_LIKELY(callee->places[way] == place)) {
        frame->last_child = callee->slot;
        return callee->gaps[way];
    }
    uint32_t slot = sw_slot_before(location, frame, callee->slot);
    if (frame->last_child != SW_NONE) {
        callee->places[1] = callee->places[0];
        callee->gaps[1] = callee->gaps[0];
        callee->places[0] = place;
        callee->gaps[0] = slot;
    }
    return slot;
}

/* What stays the same while calls are read. */
struct reader {
    struct sw_location *location;
    struct sw_actor *actor;
    struct sw_port *sends;
    const uint16_t *owners;
    const bool *silent;
    bool sifts, after_loss;
};

SW_INLINE void add_step(struct sw_location *location, enum sw_step_kind kind, uint32_t ref, double time_ns)
{
    *SW_PUSH(location->steps) = (struct sw_step){time_ns, kind, ref};
}

SW_INLINE void start_send(const struct reader *reader, struct sw_site site, struct sw_slot *slot, double work_ns,
                          struct sw_resolved *resolved)
{
    struct sw_actor *actor = reader->actor;
    uint32_t ref = sw_transfer_new(actor), ordinal = sw_count_send(reader->location, resolved->member, work_ns);
    *SW_PUSH(actor->open_sends) = ref;
    struct sw_transfer *send = &actor->transfers.at[ref];
    send->number = sw_take_number(resolved);
    /* That list holds it, as do its answer, its end, and its step if it gets one. */
    sw_fill_transfer(send, resolved, reader->after_loss, reader->sifts ? 3 : 4);
    sw_mail_send(reader->sends, reader->owners[resolved->member], actor->index, send, ref, site, ordinal);
    if (reader->sifts) {
        sw_add_to_flow(&slot->sent, resolved->bytes);
        resolved->sends++;
    } else {
        add_step(reader->location, SW_STEP_SEND, ref, site.time_ns);
    }
    if (resolved->id)
        sw_open_request(actor, resolved->id, SW_SEND, ref);
    else
        add_step(reader->location, SW_STEP_SEND_DONE, ref, site.time_ns);
}

SW_INLINE struct sw_map_entry *channel_of(struct sw_actor *actor, struct sw_resolved *receive)
{
    if (SW_LIKELY(receive->channel < actor->channels.capacity)) {
        struct sw_map_entry *last = &actor->channels.entries[receive->channel];
        if (SW_LIKELY(last->a == sw_pair(receive->comm, receive->member) && last->b == (uint32_t)receive->tag &&
                      last->value))
            return last;
    }
    struct sw_map_entry *channel = sw_channel_of(actor, receive->comm, receive->member, receive->tag);
    receive->channel = (uint32_t)(channel - actor->channels.entries);
    return channel;
}

/* The caller holds it. */
SW_INLINE uint32_t post_receive(const struct reader *reader, struct sw_site site, struct sw_resolved *resolved)
{
    struct sw_actor *actor = reader->actor;
    uint32_t ref = sw_transfer_new(actor);
    struct sw_transfer *receive = &actor->transfers.at[ref];
    sw_put_site(&receive->site, site);
    receive->number = sw_take_number(resolved);
    sw_fill_transfer(receive, resolved, reader->after_loss, 2);
    struct sw_map_entry *channel = channel_of(actor, resolved);
    if (SW_UNLIKELY(sw_first_link(channel) & SW_SEND_LINK || reader->silent[resolved->member])) {
        receive->holders = 1;
        sw_serve_receive(actor, channel, ref);
    } else {
        sw_enqueue_receive(actor, channel, ref);
    }
    return ref;
}

SW_INLINE void read_message(const struct reader *reader, struct sw_site site, struct sw_slot *slot, double work_ns,
                            struct sw_resolved *resolved)
{
    if (resolved->way == SW_WAY_RECEIVE_DONE) {
        add_step(reader->location, SW_STEP_RECEIVE, sw_end_receive(reader->actor, resolved), site.time_ns);
    } else if (resolved->way == SW_WAY_SEND_DONE) {
        uint32_t ref = sw_close_request(reader->actor, resolved->id, SW_SEND);
        if (SW_LIKELY(ref != SW_NONE))
            add_step(reader->location, SW_STEP_SEND_DONE, ref, site.time_ns);
    } else if (resolved->way == SW_WAY_SEND) {
        start_send(reader, site, slot, work_ns, resolved);
    } else {
        uint32_t ref = post_receive(reader, site, resolved);
        if (resolved->id)
            sw_open_request(reader->actor, resolved->id, SW_RECV_POST, ref);
        else
            add_step(reader->location, SW_STEP_RECEIVE, ref, site.time_ns);
    }
}

void sw_read_quickly(struct sw_location *location, double frontier_ns)
{
    const struct sw_clock clock = {location->actor->member->clock.origin, location->actor->member->clock.scale,
                                   location->actor->member->clock.offset_ns};
    const struct sw_worker *worker = location->actor->worker;
    const struct reader reader = {location,
                                  location->actor,
                                  worker->sends,
                                  worker->replay->owners,
                                  worker->replay->silent,
                                  location->sifts,
                                  location->actor->after_loss};
    const uint16_t *codes = location->chunk.codes;
    const uint64_t *times = location->chunk.times;
    struct sw_resolved *resolved = location->resolved.at;
    struct sw_frame *frame = sw_top_frame(location);
    size_t at = location->position, count = location->chunk.count;
    while (at < count && resolved[codes[at]].way == SW_WAY_ENTER) {
        size_t end = at + 1;
        while (end < count && resolved[codes[end]].way > SW_WAY_LEAVE)
            end++;
        double enter_ns = sw_clock_ns(&clock, times[at]);
        if (SW_UNLIKELY(end == count || resolved[codes[end]].way != SW_WAY_LEAVE || enter_ns >= frontier_ns))
            break;
        double leave_ns = sw_clock_ns(&clock, times[end]);
        uint32_t slot = resolved[codes[at]].slot;
        sw_add_time(location, slot_before(location, frame, &resolved[codes[at]]), enter_ns);
        struct sw_slot *callee = &location->timeline.slots.at[slot];
        double work_ns = enter_ns - location->timeline.start_ns - location->timeline.network_ns;
        if (callee->is_network)
            location->timeline.network_ns += leave_ns - SW_MIN(location->now_ns, leave_ns);
        callee->visits++;
        sw_add_time(location, slot, leave_ns);
        size_t steps_before = location->steps.count;
        while (++at < end) {
            const struct sw_site site = {enter_ns,       leave_ns,      sw_clock_ns(&clock, times[at]), location->index,
                                         location->rank, (int32_t)slot, (int32_t)callee->node};
            read_message(&reader, site, callee, work_ns, &resolved[codes[at]]);
        }
        at++;
        uint32_t steps = (uint32_t)(location->steps.count - steps_before);
        if (steps || location->keeps_visits)
            *SW_PUSH(location->calls) =
                (struct sw_call){enter_ns, leave_ns, slot, steps, true, .sends = location->sends, .work_ns = work_ns};
    }
    location->position = at;
}

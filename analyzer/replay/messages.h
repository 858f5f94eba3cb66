/* What quick.c and operations.c both do with messages: tie the start of each request to its end, and count. */
#ifndef SW_REPLAY_MESSAGES_H
#define SW_REPLAY_MESSAGES_H

#include "replay/channels.h"

/* operations.c: what is rare. */
/* A transfer for a receive whose posting was put off; or is lost, and with it its place in the channel. */
uint32_t sw_unposted_receive(struct sw_actor *actor, const struct sw_resolved *resolved);
void sw_drop_request(struct sw_actor *actor, struct sw_request request);

SW_INLINE int64_t sw_take_number(const struct sw_resolved *resolved)
{
    return resolved->count && *resolved->count >= 0 ? (*resolved->count)++ : -1;
}

/* The request takes over a hold. The list has room for those of the current chunk. */
SW_INLINE void sw_open_request(struct sw_actor *actor, uint32_t id, enum sw_kind started_by, uint32_t ref)
{
    if (SW_UNLIKELY(actor->requests.at[id].kind))
        sw_drop_request(actor, actor->requests.at[id]);
    actor->requests.at[id] = (struct sw_request){started_by, ref};
}

/* What the request referred to, with its hold, if that kind of event started it; otherwise SW_NONE. */
SW_INLINE uint32_t sw_close_request(struct sw_actor *actor, uint32_t id, enum sw_kind started_by)
{
    struct sw_request request = actor->requests.at[id];
    actor->requests.at[id].kind = 0;
    if (SW_LIKELY(request.kind == started_by))
        return request.ref;
    sw_drop_request(actor, request);
    return SW_NONE;
}

/* Ends the request of a receive, and gives its transfer with a hold. */
SW_INLINE uint32_t sw_end_receive(struct sw_actor *actor, const struct sw_resolved *resolved)
{
    uint32_t ref = sw_close_request(actor, resolved->id, SW_RECV_POST);
    if (SW_UNLIKELY(ref == SW_NONE))
        return sw_unposted_receive(actor, resolved);
    struct sw_transfer *receive = &actor->transfers.at[ref];
    if (!receive->answered || receive->site.location < 0)
        receive->bytes = resolved->bytes;
    return ref;
}

/* Gives the send's ordinal. */
SW_INLINE uint32_t sw_count_send(struct sw_location *location, uint32_t to, double work_ns)
{
    if (location->keeps_segments)
        *SW_PUSH(location->timeline.sends) = (struct sw_send){work_ns, to};
    return location->sends++;
}

#endif

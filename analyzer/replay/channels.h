/* Matches messages, at the receiver. A channel is a queue of either sends or receives. Negative tags are the replay's
 * own (one-sided epochs) and are not counted. What every message passes through is inline. */
#ifndef SW_REPLAY_CHANNELS_H
#define SW_REPLAY_CHANNELS_H

#include "replay/state.h"

/* A channel's value holds its first and last link, and a link is a transfer or (SW_SEND_LINK) a waiting send, plus 1.
 */
#define SW_SEND_LINK 0x80000000U
enum { SW_EMPTY_CHANNEL = 1 };

/* Makes room by forgetting the empty ones. */
void sw_tidy_channels(struct sw_actor *actor);
/* The receive's `site` is its own, and it is not answered. */
void sw_serve_receive(struct sw_actor *actor, struct sw_map_entry *channel, uint32_t ref);
/* These two do nothing for a transfer that is answered. */
void sw_post_receive(struct sw_actor *actor, uint32_t ref, struct sw_site site);
void sw_send_transfer(struct sw_actor *actor, uint32_t ref, struct sw_site site, uint32_t ordinal);
/* Takes a receive out of its channel, if it waits there. */
void sw_withdraw_receive(struct sw_actor *actor, uint32_t ref);

SW_INLINE struct sw_map_entry *sw_channel_of(struct sw_actor *actor, uint32_t comm, uint32_t from, int32_t tag)
{
    if (SW_UNLIKELY(2 * actor->channels.count >= actor->channels.capacity))
        sw_tidy_channels(actor);
    struct sw_map_entry *channel = sw_map_probe(&actor->channels, sw_pair(comm, from), (uint32_t)tag);
    if (SW_UNLIKELY(!channel->value)) {
        *channel = (struct sw_map_entry){sw_pair(comm, from), (uint32_t)tag, SW_EMPTY_CHANNEL};
        actor->channels.count++;
    }
    return channel;
}

SW_INLINE uint32_t sw_first_link(const struct sw_map_entry *channel) { return (uint32_t)(channel->value >> 32); }

/* The channel holds no send, and the receive has no `next`. */
SW_INLINE void sw_enqueue_receive(struct sw_actor *actor, struct sw_map_entry *channel, uint32_t ref)
{
    uint32_t first = sw_first_link(channel);
    if (first)
        actor->transfers.at[(uint32_t)channel->value - 1].next = ref + 1;
    channel->value = sw_pair(first ? first : ref + 1, ref + 1);
}

SW_INLINE void sw_mail_send(struct sw_port *port, unsigned worker, uint32_t from, const struct sw_transfer *send,
                            uint32_t ref, struct sw_site site, uint32_t ordinal)
{
    const struct sw_transfer own = *send; /* the compiler cannot know that the mail is elsewhere */
    struct sw_send_mail *mail = SW_POST(port, worker, struct sw_send_mail);
    sw_put_site(&mail->site, site);
    mail->bytes = own.bytes;
    mail->number = own.number;
    mail->from = from;
    mail->to = own.member;
    mail->comm = own.comm;
    mail->tag = own.tag;
    mail->ordinal = ordinal;
    mail->transfer = ref;
    mail->after_loss = own.after_loss;
}

#endif

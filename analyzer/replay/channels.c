#include "replay/channels.h"

enum verdict { MATCH, SEND_IS_ORPHAN, RECEIVE_IS_ORPHAN };

/* Of two that are first in their channel. After lost events only their numbers can pair them. */
static inline enum verdict compare(const struct sw_send_mail *send, const struct sw_transfer *receive)
{
    if (SW_LIKELY(!send->after_loss && !receive->after_loss))
        return MATCH;
    if (send->number < 0 || send->number < receive->number)
        return SEND_IS_ORPHAN;
    return send->number == receive->number ? MATCH : RECEIVE_IS_ORPHAN;
}

static void give_up(struct sw_worker *worker, const struct sw_send_mail *send)
{
    sw_mail_answer(worker, send->from, send->transfer, &SW_NO_SITE);
    worker->counts.unmatched_sends += send->tag >= 0;
}

enum { SEND_USED = 1, RECEIVE_USED = 2 };

/* Lets the two meet, and returns which of them are used up. The receive's `site` is its own until now. While mail is
 * taken, nobody looks at a send before its answer is due, so one of the same worker gets that `at_once`. */
SW_INLINE unsigned meet(struct sw_worker *worker, const struct sw_send_mail *send, struct sw_transfer *receive,
                        bool at_once)
{
    enum verdict verdict = compare(send, receive);
    if (SW_UNLIKELY(verdict == SEND_IS_ORPHAN)) {
        give_up(worker, send);
        return SEND_USED;
    }
    receive->answered = true;
    if (SW_UNLIKELY(verdict == RECEIVE_IS_ORPHAN)) {
        receive->site.location = -1;
        return RECEIVE_USED;
    }
    if (!receive->peeks) {
        if (at_once)
            sw_take_answer(&worker->replay->actors[send->from], send->transfer, &receive->site);
        else
            sw_mail_answer(worker, send->from, send->transfer, &receive->site);
        worker->counts.messages += send->tag >= 0;
    }
    receive->site = send->site;
    receive->bytes = send->bytes;
    receive->number = send->ordinal;
    return receive->peeks ? RECEIVE_USED : SEND_USED | RECEIVE_USED;
}

SW_INLINE void dequeue(struct sw_map_entry *channel, uint32_t next)
{
    channel->value = next ? sw_pair(next, (uint32_t)channel->value) : SW_EMPTY_CHANNEL;
}

void sw_tidy_channels(struct sw_actor *actor)
{
    enum { LEAST_CAPACITY = 32 };
    struct sw_map old = actor->channels, *fresh = &actor->channels;
    size_t used = 0;
    for (size_t i = 0; i < old.capacity; i++)
        used += sw_first_link(&old.entries[i]) != 0;
    *fresh = (struct sw_map){
        .capacity = SW_MAX(4 * used > old.capacity ? 2 * old.capacity : old.capacity, LEAST_CAPACITY), .count = used};
    fresh->entries = sw_calloc(fresh->capacity, sizeof *fresh->entries);
    for (const struct sw_map_entry *channel = old.entries; old.capacity--; channel++)
        if (sw_first_link(channel))
            *sw_map_probe(fresh, channel->a, channel->b) = *channel;
    free(old.entries);
}

/* The channel holds no receive. */
static void enqueue_send(struct sw_actor *actor, struct sw_map_entry *channel, const struct sw_send_mail *mail)
{
    uint32_t number = actor->free_send, first = sw_first_link(channel);
    if (number) {
        actor->free_send = actor->sends.at[number - 1].next;
    } else {
        SW_RESERVE(actor->sends, actor->sends.count + 1);
        number = (uint32_t)++actor->sends.count;
    }
    actor->sends.at[number - 1] = (struct sw_waiting_send){*mail};
    if (first)
        actor->sends.at[(uint32_t)channel->value - SW_SEND_LINK - 1].next = SW_SEND_LINK + number;
    channel->value = sw_pair(first ? first : SW_SEND_LINK + number, SW_SEND_LINK + number);
}

SW_INLINE void take_send(struct sw_worker *worker, struct sw_actor *actor, const struct sw_send_mail *mail, bool is_own)
{
    struct sw_map_entry *channel = sw_channel_of(actor, mail->comm, mail->from, mail->tag);
    for (uint32_t link; (link = sw_first_link(channel)) && !(link & SW_SEND_LINK);) {
        struct sw_transfer *receive = &actor->transfers.at[link - 1];
        unsigned used = meet(worker, mail, receive, is_own);
        if (used & RECEIVE_USED) {
            dequeue(channel, receive->next);
            sw_transfer_drop(actor, link - 1);
        }
        if (used & SEND_USED)
            return;
    }
    if (worker->replay->finished[mail->to])
        give_up(worker, mail);
    else
        enqueue_send(actor, channel, mail);
}

void sw_take_sends(struct sw_worker *worker)
{
    struct sw_actor *actors = worker->replay->actors;
    SW_EACH_ARRIVED (struct sw_send_mail, mail, from, worker->sends)
        take_send(worker, &actors[mail->to], mail, from == worker->index);
}

void sw_serve_receive(struct sw_actor *actor, struct sw_map_entry *channel, uint32_t ref)
{
    struct sw_transfer *receive = &actor->transfers.at[ref];
    while (sw_first_link(channel) & SW_SEND_LINK) {
        uint32_t number = sw_first_link(channel) - SW_SEND_LINK;
        struct sw_waiting_send *send = &actor->sends.at[number - 1];
        unsigned used = meet(actor->worker, &send->mail, receive, false);
        if (used & SEND_USED) {
            dequeue(channel, send->next);
            send->next = actor->free_send;
            actor->free_send = number;
        }
        if (used & RECEIVE_USED)
            return;
    }
    if (actor->worker->replay->silent[receive->member]) {
        receive->site.location = -1;
        receive->answered = true;
    } else {
        receive->holders++;
        receive->next = 0;
        sw_enqueue_receive(actor, channel, ref);
    }
}

void sw_post_receive(struct sw_actor *actor, uint32_t ref, struct sw_site site)
{
    struct sw_transfer *receive = &actor->transfers.at[ref];
    if (receive->answered)
        return;
    receive->site = site;
    sw_serve_receive(actor, sw_channel_of(actor, receive->comm, receive->member, receive->tag), ref);
}

void sw_send_transfer(struct sw_actor *actor, uint32_t ref, struct sw_site site, uint32_t ordinal)
{
    struct sw_worker *worker = actor->worker;
    struct sw_transfer *send = &actor->transfers.at[ref];
    if (send->answered)
        return;
    if (send->tag >= 0)
        *SW_PUSH(actor->open_sends) = ref;
    send->holders += 1 + (send->tag >= 0); /* for the answer and that list */
    sw_mail_send(worker->sends, worker->replay->owners[send->member], actor->index, send, ref, site, ordinal);
}

void sw_withdraw_receive(struct sw_actor *actor, uint32_t ref)
{
    const struct sw_transfer *receive = &actor->transfers.at[ref];
    if (receive->answered)
        return;
    struct sw_map_entry *channel = sw_channel_of(actor, receive->comm, receive->member, receive->tag);
    uint32_t link = sw_first_link(channel);
    if (link & SW_SEND_LINK)
        return;
    channel->value = SW_EMPTY_CHANNEL;
    for (uint32_t next; link; link = next) {
        next = actor->transfers.at[link - 1].next;
        actor->transfers.at[link - 1].next = 0;
        if (link == ref + 1)
            sw_transfer_drop(actor, ref);
        else
            sw_enqueue_receive(actor, channel, link - 1);
    }
}

/* A send overtakes if its receive was posted before that of an older one. One that is still unanswered will
 * have a later receive than any of this round. */
void sw_mark_overtaking_sends(struct sw_actor *actor)
{
    double latest_ns = -INFINITY;
    size_t kept = 0;
    SW_EACH (ref, actor->open_sends) {
        struct sw_transfer *send = &actor->transfers.at[*ref];
        if (!send->answered) {
            latest_ns = INFINITY;
            actor->open_sends.at[kept++] = *ref;
            continue;
        }
        if (send->site.location >= 0) {
            send->overtakes = send->site.enter_ns < latest_ns;
            latest_ns = SW_MAX(latest_ns, send->site.enter_ns);
        }
        sw_transfer_drop(actor, *ref);
    }
    actor->open_sends.count = kept;
}

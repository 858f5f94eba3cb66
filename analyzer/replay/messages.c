/* Matches messages, at the receiver. A channel is a queue of either sends or receives, and exists only while
 * something waits in it. Negative tags are the replay's own (one-sided epochs) and are not counted. */
#include "replay/state.h"

void sw_take_answer(struct sw_actor *actor, uint32_t ref, const struct sw_site *site)
{
    actor->transfers.at[ref].site = *site;
    actor->transfers.at[ref].answered = true;
    sw_transfer_drop(actor, ref);
}

void sw_mail_answer(struct sw_worker *worker, uint32_t member, uint32_t ref, const struct sw_site *site)
{
    unsigned owner = worker->replay->owners[member];
    if (owner == worker->index)
        sw_take_answer(&worker->replay->actors[member], ref, site);
    else
        *SW_PUSH(worker->outbox[owner].answers[worker->parity]) = (struct sw_answer){*site, member, ref};
}

enum verdict { MATCH, SEND_IS_ORPHAN, RECEIVE_IS_ORPHAN };

/* Of two that are first in their channel. After lost events only their numbers can pair them. */
static inline enum verdict compare(const struct sw_transfer *send, const struct sw_transfer *receive)
{
    if (SW_LIKELY(!send->after_loss && !receive->after_loss))
        return MATCH;
    if (send->number < 0 || send->number < receive->number)
        return SEND_IS_ORPHAN;
    return send->number == receive->number ? MATCH : RECEIVE_IS_ORPHAN;
}

/* Lets the two meet, and tells which of them are used up. The receive's `site` is its own until now. */
static inline void meet(struct sw_actor *actor, const struct sw_transfer *send, struct sw_transfer *receive,
                        bool *send_used, bool *receive_used)
{
    struct sw_worker *worker = actor->worker;
    enum verdict verdict = compare(send, receive);
    *receive_used = verdict != SEND_IS_ORPHAN;
    *send_used = verdict == SEND_IS_ORPHAN || (verdict == MATCH && !receive->peeks);
    if (*send_used) {
        sw_mail_answer(worker, send->member, send->remote, verdict == MATCH ? &receive->site : &SW_NO_SITE);
        worker->counts.messages += verdict == MATCH && send->tag >= 0;
        worker->counts.unmatched_sends += verdict != MATCH && send->tag >= 0;
    }
    if (*receive_used) {
        receive->site = verdict == MATCH ? send->site : SW_NO_SITE;
        receive->bytes = verdict == MATCH ? send->bytes : receive->bytes;
        receive->answered = true;
    }
}

static inline struct sw_map_entry *channel_of(struct sw_actor *actor, const struct sw_transfer *transfer)
{
    return sw_map_put(&actor->channels, sw_pair(transfer->comm, transfer->member), (uint32_t)transfer->tag);
}

/* NULL if the channel is empty or holds the other kind. */
static inline struct sw_transfer *first_in(struct sw_actor *actor, const struct sw_map_entry *channel, bool is_send)
{
    struct sw_transfer *first = channel->value ? &actor->transfers.at[(channel->value >> 32) - 1] : NULL;
    return first && first->is_send == is_send ? first : NULL;
}

static inline void dequeue(struct sw_actor *actor, struct sw_map_entry *channel)
{
    uint32_t first = (uint32_t)(channel->value >> 32) - 1, next = actor->transfers.at[first].next;
    channel->value = next ? sw_pair(next, (uint32_t)channel->value) : 0;
    sw_transfer_drop(actor, first);
}

static inline void enqueue(struct sw_actor *actor, struct sw_map_entry *channel, uint32_t ref)
{
    actor->transfers.at[ref].next = 0;
    if (channel->value)
        actor->transfers.at[(uint32_t)channel->value - 1].next = ref + 1;
    channel->value = sw_pair(channel->value ? (uint32_t)(channel->value >> 32) : ref + 1, ref + 1);
}

void sw_take_send(struct sw_worker *worker, uint32_t to, const struct sw_transfer *send)
{
    struct sw_actor *actor = &worker->replay->actors[to];
    struct sw_map_entry *channel = channel_of(actor, send);
    bool used = false, receive_used;
    for (struct sw_transfer *receive; !used && (receive = first_in(actor, channel, false));) {
        meet(actor, send, receive, &used, &receive_used);
        if (receive_used)
            dequeue(actor, channel);
    }
    if (!used) {
        uint32_t ref = sw_transfer_new(actor);
        actor->transfers.at[ref] = *send;
        enqueue(actor, channel, ref);
    } else if (!channel->value) {
        sw_map_erase(&actor->channels, channel);
    }
}

void sw_post_receive(struct sw_actor *actor, uint32_t ref, const struct sw_site *site)
{
    struct sw_transfer *receive = &actor->transfers.at[ref];
    if (receive->answered)
        return;
    receive->site = *site;
    struct sw_map_entry *channel = channel_of(actor, receive);
    bool used = false, send_used;
    for (struct sw_transfer *send; !used && (send = first_in(actor, channel, true));) {
        meet(actor, send, receive, &send_used, &used);
        if (send_used)
            dequeue(actor, channel);
    }
    if (!used) {
        receive->holders++;
        enqueue(actor, channel, ref);
    } else if (!channel->value) {
        sw_map_erase(&actor->channels, channel);
    }
}

void sw_mail_send(struct sw_actor *actor, uint32_t ref, const struct sw_site *site)
{
    struct sw_worker *worker = actor->worker;
    struct sw_transfer *own = &actor->transfers.at[ref];
    if (own->answered)
        return;
    unsigned owner = worker->replay->owners[own->member];
    struct sw_send_mail local, *mail = owner == worker->index ? &local : SW_PUSH(worker->outbox[owner].sends);
    *mail = (struct sw_send_mail){*own, own->member};
    mail->send.site = *site;
    mail->send.member = actor->index;
    mail->send.remote = ref;
    mail->send.holders = 1;
    mail->send.is_send = true;
    own->holders++; /* for the answer */
    if (own->tag >= 0) {
        own->holders++;
        *SW_PUSH(actor->open_sends) = ref;
    }
    if (mail == &local)
        sw_take_send(worker, local.to, &local.send);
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

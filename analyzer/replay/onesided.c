/* One-sided communication. A post and a complete travel to their partners as messages with tags of their own,
 * and each call under a lock asks the window's worker which release came last. */
#include "replay/channels.h"

enum { TAG_POST = -10, TAG_COMPLETE = -11 };
/* Besides its target or SW_ANY (a lock on all of them), a release is signalled for "whichever target". */
enum { ANY_ONE_TARGET = -2 };

static struct sw_window *window_of(struct sw_actor *actor, uint32_t scope)
{
    while (actor->windows.count <= scope)
        *SW_PUSH(actor->windows) = (struct sw_window){.last_post = SW_NO_SITE};
    return &actor->windows.at[scope];
}

static struct sw_transfer *add(struct sw_location *location, enum sw_step_kind kind, const struct sw_resolved *resolved,
                               double time_ns)
{
    uint32_t ref = sw_transfer_from(location->actor, resolved);
    sw_add_step(location, kind, ref, time_ns);
    return &location->actor->transfers.at[ref];
}

static void add_partners(struct sw_location *location, const struct sw_shape *sync, uint32_t comm, double time_ns)
{
    const struct sw_roster *roster = location->actor->worker->replay->roster;
    const struct sw_party *party = &roster->parties.at[roster->comms.at[comm].parties[0]];
    const struct sw_group_def *group = sw_process_def(location->actor->member->process, SW_DEF_GROUP, sync->id);
    for (uint32_t i = 0; group && i < group->size; i++) {
        struct sw_shape shape = {SW_RMA_SYNC, sync->op, .scope = sync->scope,
                                 .peer = (int32_t)sw_party_find(party, group->ranks[i]),
                                 .tag = sync->op <= SW_EPOCH_START ? TAG_POST : TAG_COMPLETE};
        struct sw_resolved resolved = sw_resolve(location, &shape);
        add(location, SW_STEP_PARTNER, &resolved, time_ns);
    }
}

void sw_read_rma(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                 double time_ns)
{
    if (shape->kind == SW_RMA_SYNC)
        add_partners(location, shape, resolved->comm, time_ns);
    enum sw_step_kind kind = shape->kind == SW_RMA_ACCESS     ? SW_STEP_ACCESS
                             : shape->kind == SW_RMA_SYNC     ? SW_STEP_EPOCH
                             : shape->kind == SW_LOCK_ACQUIRE ? SW_STEP_LOCK
                                                              : SW_STEP_UNLOCK;
    struct sw_transfer *transfer = add(location, kind, resolved, time_ns);
    transfer->aux = (double)shape->aux;
    transfer->answered = true;
}

static void forget_accesses(struct sw_window *window)
{
    window->accesses.count = 0;
    sw_map_clear(&window->accessed);
}

static void note_access(struct sw_window *window, int32_t target, double leave_ns)
{
    struct sw_map_entry *entry = sw_map_put(&window->accessed, (uint32_t)target, 0);
    if (!entry->value) {
        SW_PUSH(window->accesses)->target = target;
        entry->value = window->accesses.count;
    }
    window->accesses.at[entry->value - 1].leave_ns = leave_ns;
}

void sw_publish_fence(struct sw_actor *actor, uint32_t scope, const struct sw_arrival *arrival)
{
    const struct sw_roster *roster = actor->worker->replay->roster;
    struct sw_window *window = window_of(actor, scope);
    struct sw_arrival mail = *arrival;
    mail.is_access = true;
    SW_EACH (access, window->accesses) {
        mail.position = (uint32_t)access->target;
        mail.end_ns = access->leave_ns;
        if (mail.position < roster->parties.at[roster->comms.at[mail.comm].parties[0]].size)
            sw_mail_arrival(actor->worker, &mail);
    }
    forget_accesses(window);
}

static struct sw_key release_key(const struct sw_transfer *about, int32_t target, bool exclusive)
{
    return (struct sw_key){SW_KEY_WINDOW_RELEASE, about->comm, (uint32_t)target, exclusive};
}

static void release(struct sw_actor *actor, const struct sw_transfer *about, const struct sw_site *site, uint64_t lock)
{
    const int32_t targets[] = {about->peer, ANY_ONE_TARGET};
    for (size_t i = 0; i < SW_COUNT(targets); i++)
        sw_mail_signal(actor->worker, &(struct sw_signal){release_key(about, targets[i], lock == SW_LOCK_EXCLUSIVE),
                                                          .site = *site, .at_ns = site->enter_ns});
}

/* Asks for the last conflicting release if the call is under a lock, and returns that lock or 0. */
static uint64_t ask_for_release(struct sw_actor *actor, uint32_t ref, const struct sw_site *site)
{
    struct sw_transfer *transfer = &actor->transfers.at[ref];
    const struct sw_window *window = window_of(actor, transfer->scope);
    uint64_t lock = sw_map_get(&window->locks, (uint32_t)transfer->peer, 0);
    lock = lock ? lock : sw_map_get(&window->locks, (uint32_t)SW_ANY, 0);
    if (!lock)
        return 0;
    struct sw_question question = {
        {release_key(transfer, transfer->peer == SW_ANY ? ANY_ONE_TARGET : transfer->peer, true)},
        .from_ns = nextafter(site->enter_ns, INFINITY),
        .until_ns = nextafter(site->leave_ns, -INFINITY),
        .ignored = -1,
        .member = actor->index,
        .transfer = ref};
    if (lock == SW_LOCK_EXCLUSIVE) {
        question.keys[1] = release_key(transfer, transfer->peer, false);
        question.keys[2] = release_key(transfer, SW_ANY, false);
    }
    sw_mail_question(actor->worker, &question);
    return lock;
}

static void publish_partner(struct sw_location *location, uint32_t ref, const struct sw_call *call, double time_ns)
{
    struct sw_actor *actor = location->actor;
    struct sw_transfer *transfer = &actor->transfers.at[ref];
    const struct sw_window *window = window_of(actor, transfer->scope);
    uint64_t access = sw_map_get(&window->accessed, (uint32_t)transfer->peer, 0);
    /* A complete's `bytes` tell the target when the last access to it ended. */
    transfer->bytes =
        transfer->op == SW_EPOCH_COMPLETE && access ? window->accesses.at[access - 1].leave_ns : -INFINITY;
    if (transfer->op == SW_EPOCH_POST || transfer->op == SW_EPOCH_COMPLETE)
        sw_send_transfer(actor, ref, sw_site_of(location, call, time_ns), 0);
    else
        sw_post_receive(actor, ref, sw_site_of(location, call, time_ns));
}

void sw_publish_rma(struct sw_location *location, const struct sw_step *step, const struct sw_call *call)
{
    struct sw_actor *actor = location->actor;
    const struct sw_site site = sw_site_of(location, call, step->time_ns);
    const struct sw_transfer *transfer = &actor->transfers.at[step->ref];
    struct sw_window *window = window_of(actor, transfer->scope);
    uint64_t lock;
    if (step->kind == SW_STEP_PARTNER) {
        publish_partner(location, step->ref, call, step->time_ns);
    } else if (step->kind == SW_STEP_EPOCH) {
        if (transfer->op == SW_EPOCH_COMPLETE)
            forget_accesses(window);
    } else if (step->kind == SW_STEP_ACCESS) {
        if (!ask_for_release(actor, step->ref, &site))
            note_access(window, transfer->peer, call->leave_ns);
    } else if (step->kind == SW_STEP_LOCK) {
        sw_map_put(&window->locks, (uint32_t)transfer->peer, 0)->value =
            transfer->op ? transfer->op : SW_LOCK_EXCLUSIVE;
        ask_for_release(actor, step->ref, &site);
    } else if ((lock = ask_for_release(actor, step->ref, &site)) != 0) {
        release(actor, transfer, &site, lock);
        sw_map_erase(&window->locks, sw_map_put(&window->locks, (uint32_t)transfer->peer, 0));
    }
}

static void describe_partner(const struct sw_transfer *transfer, struct sw_rma *record)
{
    struct sw_site *last = transfer->op == SW_EPOCH_START ? &record->last_post : &record->last_complete;
    bool known = transfer->answered && transfer->site.location >= 0;
    record->partners++;
    record->active_partners += transfer->bytes > -INFINITY;
    if (transfer->op == SW_EPOCH_WAIT)
        record->last_access_ns = fmax(record->last_access_ns, transfer->bytes);
    if (known && (transfer->op == SW_EPOCH_START || transfer->op == SW_EPOCH_WAIT) &&
        (last->location < 0 || transfer->site.enter_ns > last->enter_ns))
        *last = transfer->site;
}

bool sw_describe_rma(struct sw_actor *actor, const struct sw_step *step, struct sw_rma *record)
{
    const struct sw_transfer *transfer = &actor->transfers.at[step->ref];
    struct sw_window *window = window_of(actor, transfer->scope);
    if (step->kind == SW_STEP_PARTNER) {
        describe_partner(transfer, record);
        return false;
    }
    record->op = transfer->op;
    record->comm = (int32_t)transfer->comm;
    record->peer = transfer->peer;
    record->last_release = transfer->answered ? transfer->site : SW_NO_SITE;
    if (step->kind == SW_STEP_ACCESS) {
        record->kind = SW_RMA_ACCESS;
        record->sent = transfer->bytes;
        record->received = transfer->aux;
        record->last_post = window->last_post;
    } else if (step->kind != SW_STEP_EPOCH) {
        record->kind = step->kind == SW_STEP_LOCK ? SW_LOCK_ACQUIRE : SW_LOCK_RELEASE;
    } else {
        record->kind = SW_RMA_SYNC;
        if (transfer->op == SW_EPOCH_START)
            window->last_post = record->last_post;
        if (transfer->op == SW_EPOCH_COMPLETE) {
            record->last_post = window->last_post;
            window->last_post = SW_NO_SITE;
        }
    }
    return true;
}

/* Loads a location's chunks and does once for each shape what would otherwise be done for each event. */
#include "bounds.h"
#include "replay/state.h"

static int64_t *count_of(const struct sw_location *location, enum sw_channel_kind kind, const struct sw_shape *shape)
{
    uint64_t envelope = kind == SW_CHANNEL_COLLECTIVE ? 0 : sw_pair((uint32_t)shape->peer, (uint32_t)shape->tag);
    uint64_t found = sw_map_get(&location->channels, sw_pair(kind, shape->scope), envelope);
    return found ? &location->counts.at[found - 1] : NULL;
}

static void resolve_peer(const struct sw_actor *actor, const struct sw_shape *shape, struct sw_resolved *out)
{
    const struct sw_roster *roster = actor->worker->replay->roster;
    if (shape->scope >= actor->member->comms.count || actor->member->comms.at[shape->scope].comm == SW_NONE)
        return;
    const struct sw_membership *membership = &actor->member->comms.at[shape->scope];
    const uint32_t *parties = roster->comms.at[membership->comm].parties;
    const struct sw_party *party = &roster->parties.at[parties[parties[1] == SW_NONE ? 0 : !membership->side]];
    out->comm = membership->comm;
    if ((uint32_t)shape->peer < party->size && (uint32_t)party->ranks[shape->peer] < roster->jobs.at[party->job].size) {
        out->member = sw_roster_member(roster, party->job, party->ranks[shape->peer]);
        out->peer_rank = roster->jobs.at[party->job].first_rank + party->ranks[shape->peer];
    }
}

struct sw_resolved sw_resolve(struct sw_location *location, const struct sw_shape *shape)
{
    struct sw_resolved out = {shape->kind, shape->op, .id = shape->id,
                              .envelope = {(double)(int64_t)(shape->size & INT64_MAX), SW_NONE, SW_NONE, shape->tag,
                                           shape->peer, -1, shape->scope}};
    out.opens = (int8_t)(sw_starts_request(shape) - sw_ends_request(shape));
    if (out.opens && shape->id >= SW_MAX_REQUESTS)
        return (struct sw_resolved){.comm = SW_NONE}; /* of no kind, so it is skipped */
    if (shape->scope && shape->kind != SW_IO)
        resolve_peer(location->actor, shape, &out);
    if (shape->kind == SW_ENTER || shape->kind == SW_POLL_BEGIN || shape->kind == SW_POLL_END ||
        (shape->kind == SW_TASK_CREATE && shape->id)) {
        out.slot = sw_path_slot(location, shape->id);
    } else if (shape->kind == SW_SAMPLE) {
        out.slot = sw_spot_number(location, shape->id);
    } else if (shape->kind == SW_SEND) {
        out.count = count_of(location, SW_CHANNEL_SEND, shape);
    } else if (shape->kind == SW_RECV || shape->kind == SW_RECV_POST || shape->kind == SW_PROBE) {
        out.count = count_of(location, SW_CHANNEL_RECV, shape);
    } else if (shape->kind == SW_COLL_BEGIN) {
        out.count = count_of(location, SW_CHANNEL_COLLECTIVE, shape);
    }
    return out;
}

static void load_counts(struct sw_location *location)
{
    const struct sw_chunk *chunk = &location->chunk;
    sw_map_clear(&location->channels);
    location->counts.count = 0;
    if (location->actor->member->info->communicating_threads > 1)
        return;
    for (const struct sw_channel *channel = chunk->channels; channel < chunk->channels + chunk->channel_count;
         channel++) {
        *SW_PUSH(location->counts) = (int64_t)(channel->count & INT64_MAX / 2);
        sw_map_put(&location->channels, sw_pair(channel->kind, channel->scope),
                   sw_pair((uint32_t)channel->peer, (uint32_t)channel->tag))
            ->value = location->counts.count;
    }
}

void sw_forget_receive_counts(struct sw_location *location)
{
    if (!location->actor->member->info->damaged_blocks)
        return; /* nothing is lost: the request just never ended */
    location->actor->after_loss = true;
    const struct sw_channel *channel = location->chunk.channels;
    SW_EACH (count, location->counts)
        if (channel++->kind == SW_CHANNEL_RECV)
            *count = -1;
}

static bool find_later_outcome(const struct sw_location *location, uint32_t request, uint64_t time,
                               struct sw_shape *out)
{
    const struct sw_chunk_info *current = &location->place->thread->chunks[location->next_chunk - 1];
    return sw_process_outcome(location->actor->member->process, current, request, time, out);
}

/* The chunk's counts hold receives once they have ended, but a receive takes its place when it is posted. */
static void count_open_request(struct sw_location *location, const struct sw_event *start)
{
    const struct sw_worker *worker = location->actor->worker;
    uint32_t id = start->shape.id, code = id < worker->request_ends.count ? worker->request_ends.at[id] : 0;
    struct sw_shape end = {0};
    if (code)
        end = location->chunk.shapes[code - 1];
    else
        find_later_outcome(location, id, start->time, &end);

    int64_t *count = NULL;
    if (start->shape.kind == SW_SEND && end.kind == SW_CANCELLED)
        count = count_of(location, SW_CHANNEL_SEND, &start->shape);
    else if (start->shape.kind == SW_RECV_POST && end.kind != SW_CANCELLED)
        count = count_of(location, SW_CHANNEL_RECV, end.kind == SW_RECV ? &end : &start->shape);
    if (count && *count >= 0)
        *count += start->shape.kind == SW_SEND ? -1 : 1;
    if (start->shape.kind == SW_RECV_POST && !end.kind && !sw_has_envelope(&start->shape))
        sw_forget_receive_counts(location);
}

static bool is_uncertain(const struct sw_shape *shape)
{
    return shape->kind == SW_CANCELLED || (shape->kind == SW_RECV_POST && !sw_has_envelope(shape));
}

/* Without wildcards and cancellations, each request ends as it was started. */
static bool needs_outcomes(const struct sw_location *location)
{
    const struct sw_chunk *chunk = &location->chunk;
    bool needs = location->actor->member->info->cancels_late;
    for (size_t code = 0; code < chunk->shape_count; code++)
        needs |= is_uncertain(&chunk->shapes[code]);
    for (size_t i = 0; i < chunk->request_count; i++)
        needs |= is_uncertain(&chunk->requests[i].shape);
    return needs;
}

/* Pairs each start of a request with its end, going backwards. */
static void find_outcomes(struct sw_location *location)
{
    const struct sw_chunk *chunk = &location->chunk;
    struct sw_worker *worker = location->actor->worker;
    uint32_t highest = 0;
    SW_EACH (shape, location->resolved)
        highest = shape->opens ? SW_MAX(highest, shape->id) : highest;
    SW_EXTEND(worker->request_ends, (size_t)highest + 1);
    SW_EXTEND(location->actor->requests, (size_t)highest + 1);
    uint32_t *ends = worker->request_ends.at;
    location->outcomes.count = 0;
    for (size_t i = needs_outcomes(location) ? chunk->count : 0; i-- > 0;) {
        const struct sw_resolved *shape = &location->resolved.at[chunk->codes[i]];
        if (shape->opens > 0)
            *SW_PUSH(location->outcomes) = ends[shape->id] - 1;
        if (shape->opens)
            ends[shape->id] = shape->opens < 0 ? chunk->codes[i] + 1U : 0;
    }
    for (size_t i = 0; i < chunk->request_count; i++)
        count_open_request(location, &chunk->requests[i]);
    SW_EACH (shape, location->resolved)
        if (shape->opens)
            ends[shape->id] = 0;
}

const struct sw_shape *sw_take_outcome(struct sw_location *location, uint32_t request, struct sw_shape *storage)
{
    uint32_t code = location->outcomes.at[--location->outcomes.count];
    if (code != SW_NONE)
        return &location->chunk.shapes[code];
    uint64_t time = location->chunk.times[location->position];
    return find_later_outcome(location, request, time, storage) ? storage : NULL;
}

static enum sw_way way_of(const struct sw_location *location, const struct sw_shape *shape,
                          const struct sw_resolved *resolved)
{
    const struct sw_slot *slots = location->timeline.slots.at;
    bool plain = resolved->member != SW_NONE && sw_has_envelope(shape) && shape->tag >= 0;
    bool certain = plain && (!location->outcomes.count || !shape->id);
    switch (resolved->kind) {
    case SW_ENTER:
        return slots[resolved->slot].is_call && slots[resolved->slot].paradigm != SW_PARADIGM_OPENMP ? SW_WAY_ENTER
                                                                                                     : SW_WAY_SLOW;
    case SW_LEAVE:
        return SW_WAY_LEAVE;
    case SW_SEND:
        return certain ? SW_WAY_SEND : SW_WAY_SLOW;
    case SW_SEND_DONE:
        return SW_WAY_SEND_DONE;
    case SW_RECV_POST:
        return certain && shape->id ? SW_WAY_POST : SW_WAY_SLOW;
    case SW_RECV:
        return shape->id ? SW_WAY_RECEIVE_DONE : plain ? SW_WAY_RECEIVE : SW_WAY_SLOW;
    default:
        return SW_WAY_SLOW;
    }
}

static void tell_of_sends(struct sw_location *location)
{
    const struct sw_sink *sink = &location->actor->worker->replay->sink;
    SW_EACH (resolved, location->resolved)
        if (resolved->way == SW_WAY_SEND && resolved->sends) {
            sink->sent(sink->context, location->index, resolved->peer_rank, resolved->bytes, resolved->sends);
            resolved->sends = 0;
        }
}

static bool load(struct sw_location *location)
{
    const struct sw_thread *thread = location->place->thread;
    struct sw_actor *actor = location->actor;
    tell_of_sends(location);
    location->chunk.count = 0;
    if (location->stack.count > SW_DEEPEST_CALLS) {
        if (!actor->worker->error)
            actor->worker->error = sw_error_new("%s: " SW_TOO_MANY_OPEN, actor->member->info->path);
        return false;
    }
    while (!location->chunk.count) {
        if (location->next_chunk == thread->chunk_count)
            return false;
        const struct sw_chunk_info *info = &thread->chunks[location->next_chunk++];
        struct sw_error *error =
            sw_decoder_read(actor->worker->decoder, actor->member->process, info, &location->chunk);
        location->lost |= error || info->after_loss;
        actor->after_loss |= location->lost;
        actor->worker->counts.damaged_chunks += error != NULL;
        sw_error_free(error);
    }
    load_counts(location);
    location->resolved.count = 0;
    for (size_t code = 0; code < location->chunk.shape_count; code++)
        *SW_PUSH(location->resolved) = sw_resolve(location, &location->chunk.shapes[code]);
    find_outcomes(location);
    SW_EACH (resolved, location->resolved) {
        resolved->way = way_of(location, &location->chunk.shapes[resolved - location->resolved.at], resolved);
        if (resolved->way == SW_WAY_ENTER)
            resolved->places[0] = resolved->places[1] = UINT64_MAX;
    }
    return true;
}

bool sw_next_chunk(struct sw_location *location)
{
    struct sw_worker *worker = location->actor->worker;
    location->position = 0;
    if (location->shelf.left) {
        sw_unshelve(&location->shelf, &location->chunk);
        return true;
    }
    if (!worker->replay->shelves)
        return load(location);
    struct sw_chunk part = location->chunk;
    location->chunk = worker->whole;
    bool loaded = load(location);
    worker->whole = location->chunk;
    part.count = 0;
    if (loaded)
        sw_shelve(&location->shelf, &worker->whole, &part, &worker->packed);
    location->chunk = part;
    return loaded;
}

void sw_release_chunk(struct sw_location *location)
{
    sw_chunk_release(&location->chunk);
    sw_map_release(&location->channels);
    SW_FREE(location->resolved.at, location->outcomes.at, location->counts.at);
    location->resolved.at = NULL;
    location->resolved.count = 0;
    location->outcomes.at = NULL;
    location->counts.at = NULL;
}

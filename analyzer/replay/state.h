/* The replay's own state, and the steps that its files offer each other.
 *
 * A round has two phases, each ended by a meeting of all workers. In the first, a worker takes the answers to its mail,
 * and for each of its processes delivers the calls whose partners are known and reads on to the next frontier, mailing
 * what others must know. In the second it takes its mail and answers. All that passes between processes is mailed, also
 * within a worker, so it arrives at the same point whatever the number of workers. */
#ifndef SW_REPLAY_STATE_H
#define SW_REPLAY_STATE_H

#include <math.h>
#include <pthread.h>

#include "replay/replay.h"
#include "replay/shelf.h"
#include "replay/signals.h"
#include "replay/tallies.h"
#include "replay/threads.h"
#include "util/map.h"

#define SW_INLINE static inline __attribute__((always_inline))
#define SW_NO_SITE ((struct sw_site){.location = -1})

/* A call whose partners stay unknown is given up once so many rounds and events have followed. That bounds memory. */
enum { SW_HOLD_ROUNDS = 8, SW_HOLD_EVENTS = 1 << 19 };

/* What a shape is to quick.c. */
enum sw_way {
    SW_WAY_SLOW,
    SW_WAY_ENTER,
    SW_WAY_LEAVE,
    SW_WAY_SEND,
    SW_WAY_SEND_DONE,
    SW_WAY_POST,
    SW_WAY_RECEIVE,
    SW_WAY_RECEIVE_DONE
};

/* What a shape says of a transfer. Those that hold it also have its fields by their own names. */
#define SW_ENVELOPE_FIELDS                                                                                             \
    double bytes;                                                                                                      \
    uint32_t member; /* the peer, or SW_NONE */                                                                        \
    uint32_t comm;   /* SW_NONE if unknown */                                                                          \
    int32_t tag, peer;                                                                                                 \
    int32_t peer_rank; /* in the cube, or -1 */                                                                        \
    uint32_t scope     /* the process's id of a window or a file */

struct sw_envelope {
    SW_ENVELOPE_FIELDS;
};

#define SW_ENVELOPE                                                                                                    \
    union {                                                                                                            \
        struct sw_envelope envelope;                                                                                   \
        struct {                                                                                                       \
            SW_ENVELOPE_FIELDS;                                                                                        \
        };                                                                                                             \
    }

/* A shape of the current chunk with its ids looked up. */
struct sw_resolved {
    uint16_t kind, op;
    int8_t opens; /* 1 if it starts a request, -1 if it ends one */
    uint8_t way;
    uint32_t id;   /* the shape's */
    uint32_t slot; /* of an ENTER, a poll or a new task; the spot of a sample */
    union {
        struct {
            SW_ENVELOPE;
            int64_t *count;   /* of its channel so far; NULL or negative if unknown */
            uint32_t channel; /* of a receive: where in the process's table that was last */
            uint32_t sends;   /* that the sink has not been told of */
        };
        struct { /* of SW_WAY_ENTER: its last two gaps, by the slots of the region and of the call before */
            uint64_t places[2];
            uint32_t gaps[2];
        };
    };
};

/* A signal, or a wait for one, with the event that it comes from. */
struct sw_sync_part {
    struct sw_key key;
    uint32_t offset, bytes;
    uint16_t kind, op;
};

/* One end of a message, or some other operation that waits for an answer or for its delivery. */
struct sw_transfer {
    struct sw_site site; /* its own while it waits in a channel; the partner's once answered */
    union {
        struct {
            SW_ENVELOPE;
            union {
                int64_t number; /* in its channel, or -1; once a receive has its send, that one's `ordinal` */
                double aux;     /* of all but messages */
            };
        };
        struct sw_sync_part sync;
    };
    uint32_t next; /* in a channel, plus 1 */
    uint16_t holders, op;
    bool peeks;      /* a probe */
    bool after_loss; /* so its place in the channel is known only by its number */
    bool answered, overtakes;
};

/* One process's part in a collective. */
struct sw_attendance {
    struct sw_meeting record;
    int64_t number;
    uint32_t scope; /* the process's id of the communicator */
    uint8_t holders;
    bool answered, announced; /* see sw_announce_call() */
};

enum sw_step_kind {
    SW_STEP_SEND,
    SW_STEP_SEND_DONE,
    SW_STEP_POST,
    SW_STEP_RECEIVE,
    SW_STEP_PROBE,
    SW_STEP_POLLS,
    SW_STEP_IO,
    SW_STEP_ACCESS,
    SW_STEP_PARTNER, /* one of an epoch's, before its SW_STEP_EPOCH */
    SW_STEP_EPOCH,
    SW_STEP_LOCK,
    SW_STEP_UNLOCK,
    SW_STEP_SIGNAL,
    SW_STEP_AWAIT,
    SW_STEP_ARRIVE, /* these two refer to an attendance, all others to a transfer */
    SW_STEP_DEPART,
};

/* Something that happened inside a call. It holds what it refers to. */
struct sw_step {
    double time_ns;
    uint32_t kind, ref;
};

/* A finished call that waits for delivery, with its steps; or the next raw event or mark. */
struct sw_call {
    double enter_ns, leave_ns;
    uint32_t slot;
    uint32_t steps;
    bool is_visit, is_raw, is_mark; /* a mark is raw too */
    uint32_t sends;                 /* these two as in sw_dependency */
    double work_ns;
};

struct sw_frame {
    double enter_ns;
    double piece_ns; /* the same, or when the last task that ran inside it ended */
    uint64_t enter_ticks;
    uint32_t slot, path;
    uint32_t first_step; /* in `pending` */
    uint32_t last_child; /* slot of the last call that was found by unwinding, or SW_NONE */
    bool suspended;      /* it is a call, and the program's code runs inside it */
};

struct sw_request {
    uint32_t kind; /* of the event that started it; 0 if it is not open */
    uint32_t ref;  /* SW_NONE for a receive that gets no message */
};

struct sw_last_access {
    int32_t target;
    double leave_ns;
};

struct sw_window {
    SW_VEC(struct sw_last_access) accesses; /* of this epoch, one for each target */
    struct sw_map accessed, locks;          /* by target: index + 1, and sw_lock */
    struct sw_site last_post;               /* as of delivery */
};

struct sw_location {
    struct sw_timeline timeline;
    struct sw_actor *actor;
    const struct sw_place *place;
    int32_t index, rank;
    bool keeps_segments, keeps_visits, sifts; /* as the sink asks */

    struct sw_chunk chunk; /* or that part of it which is not on the shelf */
    struct sw_shelf shelf;
    size_t next_chunk, position, next_jump;
    double level; /* of the logical clock */
    SW_VEC(struct sw_resolved) resolved;
    SW_VEC(uint32_t) outcomes; /* of the chunk's requests, last first: the code of the end, or SW_NONE */
    SW_VEC(int64_t) counts;
    struct sw_map channels; /* of the chunk: index in `counts` + 1 */
    bool lost, finished;
    bool growing; /* more chunks may come */

    SW_VEC(struct sw_frame) stack;
    double now_ns; /* up to which time has been charged */
    double poll_begin_ns, poll_end_ns;
    uint32_t open_calls;
    bool polling, has_openmp;
    struct sw_map slots_by_node, gaps;
    SW_VEC(uint32_t) slots_by_path; /* plus 1 */
    size_t named_slots;
    struct sw_tallies tallies;

    SW_VEC(struct sw_seat) seats; /* outermost first */
    uint64_t task;                /* that runs */
    double alone_since_ns;        /* once it has ended: since when no other made thread had run, or INFINITY */

    double initiatives;              /* sends and collectives delivered */
    uint32_t sends, delivered_sends; /* these wrap around */
    double late_send_ns;             /* the latest send that began after the call that received it */
    uint32_t open_meeting;
    SW_VEC(struct sw_step) pending; /* of calls that have not ended */
    SW_VEC(struct sw_call) calls;
    SW_VEC(struct sw_step) steps;
    SW_VEC(struct sw_raw) raws;
    SW_VEC(struct sw_hit) marks;
};

struct sw_send_mail {
    struct sw_site site;
    double bytes;
    int64_t number;
    uint32_t from, to; /* members */
    uint32_t comm;
    int32_t tag;
    uint32_t ordinal; /* among its location's sends */
    uint32_t transfer : 31, after_loss : 1;
};

struct sw_waiting_send {
    struct sw_send_mail mail;
    uint32_t next;
};

/* A wildcard receive of a growing trace, which does not tell yet how it will end. */
struct sw_undecided {
    struct sw_site site;
    uint32_t request;
};

/* A process. */
struct sw_actor {
    const struct sw_member *member;
    struct sw_worker *worker;
    uint32_t index;
    bool after_loss;
    size_t finished_threads;
    SW_VEC(struct sw_request) requests; /* by id */
    SW_VEC(struct sw_transfer) transfers;
    SW_VEC(uint64_t) vacancies;  /* a bit for each free transfer, */
    size_t vacancy;              /* and the word at which the search goes on */
    SW_VEC(uint32_t) open_sends; /* in the order they began */
    struct sw_map channels;      /* by communicator, source and tag: what waits there */
    SW_VEC(struct sw_waiting_send) sends;
    uint32_t free_send; /* plus 1 */
    SW_VEC(struct sw_attendance) attendances;
    SW_VEC(uint32_t) free_attendances;
    SW_VEC(int64_t) meetings;         /* by the process's id of the communicator: how many it has begun */
    SW_VEC(struct sw_window) windows; /* likewise */
    struct sw_lives lives;
    SW_VEC(struct sw_location *) threads;
    SW_VEC(struct sw_undecided) undecided;
    double known_ns; /* up to which a growing trace has all its events */
};

/* A member's arrival at a collective, or (is_access) its last access to `position` before a fence. */
struct sw_arrival {
    struct sw_site site;
    double end_ns; /* INFINITY if it is not known */
    int64_t number;
    uint32_t comm, member, attendance;
    uint32_t scope;    /* the member's id of the communicator */
    uint32_t position; /* among the members of both parties */
    uint16_t op;
    bool sends, receives, is_root, is_access, answered;
    bool is_early; /* it stands in for one that comes when the call has ended */
};

struct sw_answer {
    struct sw_site site;
    uint32_t member, transfer;
};

struct sw_summary {
    struct sw_meeting record;
    uint32_t member, attendance;
};

struct sw_instance {
    SW_VEC(struct sw_arrival) arrivals;
    uint32_t members, unanswered;
};

/* To one member before a fence. */
struct sw_accesses {
    double last_ns;
    int32_t origins;
};

struct sw_worker {
    struct sw_replay *replay;
    unsigned index;
    unsigned wanted; /* as in the sink, or 0 for a call while recording is off */
    size_t first_actor, end_actor;
    struct sw_decoder *decoder;
    struct sw_port *sends, *arrivals, *signals, *questions, *answers, *summaries;
    struct sw_batch *batch;
    struct sw_replay_counts counts;
    struct sw_error *error;
    SW_VEC(uint32_t) request_ends; /* scratch, by request: code + 1 */
    struct sw_chunk whole;         /* scratch, as is the next */
    sw_packed_events packed;

    struct sw_map instance_numbers; /* by communicator and number: index + 1 */
    SW_VEC(struct sw_instance) instances;
    SW_VEC(uint32_t) free_instances;
    SW_VEC(struct sw_arrival *) seats;   /* scratch, by position */
    SW_VEC(struct sw_accesses) accesses; /* likewise */

    struct sw_board board;

    pthread_t thread;
    char apart[128]; /* from the next worker's cache lines */
};

struct sw_replay {
    const struct sw_roster *roster;
    struct sw_calltree *tree;
    const struct sw_cube *cube;
    struct sw_replay_opts opts;
    struct sw_sink sink;
    struct sw_actor *actors;
    struct sw_location *locations;
    struct sw_worker *workers; /* those of other processes are zeroed, as are their actors and locations */
    /* By member, and apart from what its owner keeps changing. `finished` is set in the first phase, for others to read
     * in the second. `silent` is set in the second, in which its last sends are taken, for others to read in the first.
     */
    bool *finished, *silent;
    uint16_t *owners;         /* by member */
    SW_VEC(double) frontiers; /* of each round; the last is INFINITY */
    size_t held_rounds;
    struct sw_office *office;
    struct sw_map gap_names; /* by the nodes that a gap lies in and between: its own plus 1 */
    pthread_mutex_t start_gate;
    bool start_failed;
    bool shelves; /* its chunks */
};

static inline bool sw_wanted(const struct sw_worker *worker, enum sw_situation situation)
{
    return worker->wanted & 1U << situation;
}

/* Operations outside any call count for nothing while recording is off. */
static inline bool sw_is_recorded(const struct sw_call *call, const struct sw_slot *slot)
{
    return call->is_visit || !slot->is_overhead;
}

static inline struct sw_site sw_site_of(const struct sw_location *location, const struct sw_call *call, double time_ns)
{
    return (struct sw_site){call->enter_ns,
                            call->leave_ns,
                            time_ns,
                            location->index,
                            location->rank,
                            (int32_t)call->slot,
                            (int32_t)location->timeline.slots.at[call->slot].node};
}

/* Field by field: a copy in one piece would have to wait for the stores that made the site. */
SW_INLINE void sw_put_site(struct sw_site *to, struct sw_site site)
{
    to->enter_ns = site.enter_ns;
    to->leave_ns = site.leave_ns;
    to->time_ns = site.time_ns;
    to->location = site.location;
    to->rank = site.rank;
    to->path = site.path;
    to->node = site.node;
}

/* replay.c. Moves `vacancy` on to a word that has one, which may move the transfers. */
void sw_find_vacancy(struct sw_actor *actor);

/* A new transfer, which the caller fills. This moves the others. Each round takes them in the order of their addresses,
 * so that the processor can fetch them ahead in all later steps. */
static inline uint32_t sw_transfer_new(struct sw_actor *actor)
{
    if (SW_UNLIKELY(actor->vacancy == actor->vacancies.count || !actor->vacancies.at[actor->vacancy]))
        sw_find_vacancy(actor);
    size_t index = actor->vacancy;
    uint64_t word = actor->vacancies.at[index];
    actor->vacancies.at[index] = word & (word - 1);
    return (uint32_t)index * 64 + (uint32_t)__builtin_ctzll(word);
}

/* Field by field, since clearing it first took 6 % of the replay. */
SW_INLINE void sw_fill_transfer(struct sw_transfer *transfer, const struct sw_resolved *resolved, bool after_loss,
                                uint16_t holders)
{
    transfer->envelope = resolved->envelope;
    transfer->next = 0;
    transfer->holders = holders;
    transfer->op = resolved->op;
    transfer->peeks = transfer->answered = transfer->overtakes = false;
    transfer->after_loss = after_loss;
}

/* A transfer with one holder. */
static inline uint32_t sw_transfer_from(struct sw_actor *actor, const struct sw_resolved *resolved)
{
    uint32_t ref = sw_transfer_new(actor);
    struct sw_transfer *transfer = &actor->transfers.at[ref];
    sw_fill_transfer(transfer, resolved, actor->after_loss, 1);
    transfer->site.location = -1;
    transfer->number = -1;
    transfer->answered = resolved->member == SW_NONE;
    return ref;
}

static inline void sw_transfer_drop(struct sw_actor *actor, uint32_t ref)
{
    if (--actor->transfers.at[ref].holders == 0)
        actor->vacancies.at[ref / 64] |= UINT64_C(1) << ref % 64;
}

static inline void sw_attendance_drop(struct sw_actor *actor, uint32_t ref)
{
    if (--actor->attendances.at[ref].holders == 0)
        *SW_PUSH(actor->free_attendances) = ref;
}

static inline void sw_mail_answer(struct sw_worker *worker, uint32_t member, uint32_t ref, const struct sw_site *site)
{
    *SW_POST(worker->answers, worker->replay->owners[member], struct sw_answer) =
        (struct sw_answer){*site, member, ref};
}

static inline void sw_take_answer(struct sw_actor *actor, uint32_t ref, const struct sw_site *site)
{
    actor->transfers.at[ref].site = *site;
    actor->transfers.at[ref].answered = true;
    sw_transfer_drop(actor, ref);
}

static inline void sw_add_to_flow(struct sw_flow *flow, double bytes)
{
    flow->messages[bytes > 0]++;
    flow->bytes += bytes;
}

/* The step takes over one of the caller's holds. */
static inline void sw_add_step(struct sw_location *location, enum sw_step_kind kind, uint32_t ref, double time_ns)
{
    *SW_PUSH(location->pending) = (struct sw_step){time_ns, kind, ref};
}

/* replay.c */
/* The state before the first event. */
struct sw_location sw_new_location(struct sw_replay *replay, size_t index);
/* run.c. These two serve a worker that is alone. */
void sw_take_mail(struct sw_worker *worker, double frontier_ns, double horizon_ns);
void sw_take_answers(struct sw_worker *worker);

/* rounds.c */
void sw_plan_rounds(struct sw_replay *replay);

/* chunks.c */
/* Loads the next events: from the shelf, or the next readable chunk, setting `lost` if any were skipped. False at the
 * end. */
bool sw_next_chunk(struct sw_location *location);
void sw_release_chunk(struct sw_location *location);
struct sw_resolved sw_resolve(struct sw_location *location, const struct sw_shape *shape);
const struct sw_shape *sw_take_outcome(struct sw_location *location, uint32_t request, struct sw_shape *storage);

/* How the request that the current event starts will end; NULL if the trace does not say or it cannot matter.
 * Call it once for each. */
static inline const struct sw_shape *sw_next_outcome(struct sw_location *location, uint32_t request,
                                                     struct sw_shape *storage)
{
    return location->outcomes.count ? sw_take_outcome(location, request, storage) : NULL;
}

/* Called where a receive of unknown outcome may have taken a message that is lost with it. */
void sw_forget_receive_counts(struct sw_location *location);

/* slots.c */
uint32_t sw_path_slot(struct sw_location *location, uint32_t path);
uint32_t sw_gap_slot(struct sw_location *location, uint32_t within, uint32_t from, uint32_t to);
/* The slot for the time to fork or join a parallel region. */
uint32_t sw_phase_slot(struct sw_location *location, uint32_t parallel, enum sw_phase phase);
/* The slot for an entry outside the window. */
uint32_t sw_outside_slot(struct sw_location *location, uint32_t slot);
void sw_name_gaps(struct sw_replay *replay);

/* quick.c */
/* Reads on over the calls that begin before the frontier and hold nothing but plain messages. */
void sw_read_quickly(struct sw_location *location, double frontier_ns);

/* read.c */
void sw_read_actor(struct sw_actor *actor, double frontier_ns);

/* operations.c */
/* Turns an event inside a call into steps. */
void sw_read_operation(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                       double time_ns);
/* Ends a call: mails what its steps, from `first_step` of `pending`, mean to others, and queues it. */
void sw_publish_call(struct sw_location *location, const struct sw_call *call, size_t first_step);
/* Tells the partners of a call whose end is not in the trace yet of its sends and its arrival. */
void sw_announce_call(struct sw_location *location, const struct sw_frame *frame, double now_ns);
/* Forgets the open requests and returns their number. */
uint64_t sw_drop_requests(struct sw_actor *actor);

/* channels.c */
void sw_take_sends(struct sw_worker *worker);

void sw_mark_overtaking_sends(struct sw_actor *actor);

/* collectives.c */
void sw_mail_arrival(struct sw_worker *worker, const struct sw_arrival *arrival);
void sw_take_arrival(struct sw_worker *worker, const struct sw_arrival *arrival);
/* Answers, with what is known, the members that left an incomplete instance before the horizon. */
void sw_expire_instances(struct sw_worker *worker, double horizon_ns);
void sw_take_summary(struct sw_actor *actor, uint32_t ref, const struct sw_meeting *summary);

/* onesided.c */
void sw_read_rma(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                 double time_ns);
void sw_publish_rma(struct sw_location *location, const struct sw_step *step, const struct sw_call *call);
/* Mails the accesses since the last fence along with the arrival at this one. */
void sw_publish_fence(struct sw_actor *actor, uint32_t scope, const struct sw_arrival *arrival);
/* Adds a step to the record of its call; true once the record is whole. */
bool sw_describe_rma(struct sw_actor *actor, const struct sw_step *step, struct sw_rma *record);

/* syncs.c */
void sw_add_sync(struct sw_location *location, enum sw_step_kind step, const struct sw_sync_part *part, double time_ns);
void sw_read_sync(struct sw_location *location, const struct sw_shape *shape, const struct sw_resolved *resolved,
                  double time_ns);
void sw_publish_sync(struct sw_location *location, const struct sw_step *step, const struct sw_call *call);
struct sw_sync sw_describe_sync(const struct sw_location *location, const struct sw_site *site,
                                const struct sw_transfer *transfer);

/* marks.c */
void sw_read_mark(struct sw_location *location, const struct sw_shape *shape, double time_ns);

/* dependencies.c */
/* For a step that arrives at a collective or departs from it. */
void sw_note_meeting(struct sw_location *location, const struct sw_call *call, const struct sw_step *step);

/* deliver.c */
void sw_deliver_calls(struct sw_location *location, double frontier_ns, double horizon_ns);
void sw_deliver_profile(struct sw_location *location);

#endif

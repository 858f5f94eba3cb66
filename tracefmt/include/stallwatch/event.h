/* The event model. An event is a time and a shape; docs/trace-format.md says what each kind means.
 * The numbers of all enumerators are part of the file format. */
#ifndef STALLWATCH_EVENT_H
#define STALLWATCH_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "stallwatch/error.h"

SW_BEGIN_DECLS

/* The fields that each kind uses; the others are 0. */
enum sw_kind {
    SW_ENTER = 1,  /* id: path. With SW_FLAG_ENVELOPE also scope, peer, tag: what a blocking receive or probe asks for.
                    * A wait for a lock or a join may have aux: the thread that it is for, and size: the lock */
    SW_LEAVE,      /* ends the innermost SW_ENTER */
    SW_POLL_BEGIN, /* id: path of the first poll of a run of failed ones; the time is that poll's entry */
    SW_POLL_END,   /* one for each path of the run, all at its last exit. id: path, size: polls, aux: ticks inside */
    SW_LOST,       /* size: events that the collector had to drop here */

    /* Messages. id: request, 0 in a blocking call; scope: communicator; peer: a rank of it. */
    SW_SEND,      /* id, scope, peer, tag, size */
    SW_SEND_DONE, /* id */
    SW_RECV_POST, /* id, scope, peer or SW_ANY, tag or SW_ANY; scope is 0 if the envelope is not known */
    SW_RECV,      /* id, scope, peer, tag, size, as received */
    SW_CANCELLED, /* id */
    SW_FREED,     /* id: the program gave up the request before it was seen to complete */
    SW_PROBE,     /* scope, peer, tag, size of the message that a probe found */

    SW_COLL_BEGIN, /* id: request or 0, op: sw_collective, scope, peer: root, size: bytes sent, aux: bytes received */
    SW_COLL_END,   /* id: request or 0 */

    /* One-sided communication. scope: window. */
    SW_RMA_ACCESS, /* op: sw_access, scope, peer, size: bytes to the target, aux: bytes from it. In symmetric memory
                    * also tag: the segment, from 1, and id: the offset in it */
    SW_RMA_SYNC,   /* op: sw_epoch, scope, id: group of partners (post, start, complete, wait) */

    /* Locks. size: the lock, aux: acquisition number or 0. On a window also scope, and peer (SW_ANY for all ranks). */
    SW_LOCK_ACQUIRE, /* op: sw_lock */
    SW_LOCK_RELEASE, /* op: sw_lock */

    SW_IO, /* op: sw_io, scope: file, size: bytes */

    /* Threads and tasks. size: the team, thread or task, which no other in the process has at the same time. */
    SW_FORK,       /* size: team, aux: threads asked for */
    SW_JOIN,       /* size: team */
    SW_TEAM_BEGIN, /* size: team, peer: number in the team, aux: team size */
    SW_TEAM_END,   /* size: team */
    SW_THREAD_CREATE,
    SW_THREAD_BEGIN,
    SW_THREAD_END,
    SW_THREAD_WAIT,
    SW_TASK_CREATE, /* size: task, id: path */
    SW_TASK_SWITCH, /* size: the task that runs from now on, 0 for the implicit one */
    SW_TASK_END,    /* size: task */

    SW_SAMPLE,    /* id: path, size: ticks that it stands for, op: 1 if off the CPU */
    SW_COUNTER,   /* id: counter, size: increase since the last such event, or the value of a gauge */
    SW_MARK,      /* a program's own probe. id: region that names it, tag: argument number, size: a double's bits */
    SW_RECORDING, /* op: 1 on, 0 off */

    /* Waiting for something other than a lock. op: sw_await, size: the object, aux: its round. */
    SW_SIGNAL, /* may end another thread's wait */
    SW_AWAIT,  /* a wait has ended. For SW_AWAIT_VALUE scope, tag and id are as in SW_RMA_ACCESS, and size is bytes */
    SW_KIND_END
};

enum sw_collective {
    SW_COLL_BARRIER = 1,
    SW_COLL_BCAST,
    SW_COLL_SCATTER,
    SW_COLL_SCATTERV,
    SW_COLL_REDUCE,
    SW_COLL_GATHER,
    SW_COLL_GATHERV,
    SW_COLL_ALLREDUCE,
    SW_COLL_ALLGATHER,
    SW_COLL_ALLGATHERV,
    SW_COLL_ALLTOALL,
    SW_COLL_ALLTOALLV,
    SW_COLL_ALLTOALLW,
    SW_COLL_REDUCE_SCATTER,
    SW_COLL_REDUCE_SCATTER_BLOCK,
    SW_COLL_SCAN,
    SW_COLL_EXSCAN,
    SW_COLL_NEIGHBOR, /* any neighbourhood collective; the communicator's `sources` says whom it needs */
    SW_COLL_INIT,     /* on the world, from the call's entry to its exit */
    SW_COLL_FINALIZE,
    SW_COLL_COMM_CREATE, /* on the parent */
    SW_COLL_WIN_CREATE,  /* on the window, as are the next two */
    SW_COLL_WIN_FREE,
    SW_COLL_WIN_FENCE,
    SW_COLL_FILE, /* a collective MPI-IO call, on a communicator that stands for the file handle */
    SW_COLL_OP_END
};

enum sw_access { SW_ACCESS_PUT = 1, SW_ACCESS_GET, SW_ACCESS_ATOMIC };
enum sw_epoch { SW_EPOCH_POST = 1, SW_EPOCH_START, SW_EPOCH_COMPLETE, SW_EPOCH_WAIT };
enum sw_lock { SW_LOCK_EXCLUSIVE = 1, SW_LOCK_SHARED };
enum sw_await { SW_AWAIT_CONDITION = 1, SW_AWAIT_BARRIER, SW_AWAIT_SEMAPHORE, SW_AWAIT_VALUE };
enum sw_io { SW_IO_READ = 1, SW_IO_WRITE, SW_IO_OPEN, SW_IO_CLOSE, SW_IO_SYNC, SW_IO_SEEK };

enum {
    SW_ANY = -1,       /* a wildcard peer or tag; as a root, none */
    SW_ROOT_SELF = -2, /* on an intercommunicator: this process is the root */
};

enum { SW_FLAG_ENVELOPE = 1 };
enum { SW_MAX_REQUESTS = 1 << 24 }; /* request ids are below this */

/* The part of an event that repeats. It has no padding, so shapes compare bytewise. */
struct sw_shape {
    uint16_t kind;
    uint16_t op;
    uint32_t flags;
    uint32_t id;
    uint32_t scope;
    int32_t peer;
    int32_t tag;
    uint64_t size;
    uint64_t aux;
};

struct sw_event {
    uint64_t time; /* in the process's ticks */
    struct sw_shape shape;
};

static inline bool sw_starts_request(const struct sw_shape *shape)
{
    return shape->id && (shape->kind == SW_SEND || shape->kind == SW_RECV_POST || shape->kind == SW_COLL_BEGIN);
}

/* Whether a posted receive names its channel. */
static inline bool sw_has_envelope(const struct sw_shape *post)
{
    return post->scope && post->peer != SW_ANY && post->tag != SW_ANY;
}

static inline bool sw_ends_request(const struct sw_shape *shape)
{
    return shape->id && (shape->kind == SW_SEND_DONE || shape->kind == SW_RECV || shape->kind == SW_COLL_END ||
                         shape->kind == SW_CANCELLED || shape->kind == SW_FREED);
}

/* Lower-case names, such as "recv_post" and "allreduce"; NULL for a number that has none. */
SW_API const char *sw_kind_name(unsigned kind);
SW_API const char *sw_op_name(unsigned kind, unsigned op);

SW_END_DECLS

#endif

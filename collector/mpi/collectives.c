/* The root and bytes of collective operations. Bytes are counted as Score-P does: as if each rank sent a block to
 * every rank that needs it, itself included unless the operation is in place. Only the arguments that MPI calls
 * significant on this rank are read; the others may be garbage. */
#include "mpi/adapter.h"

static uint64_t block(const struct swm_blocks *blocks, int index)
{
    MPI_Count count = blocks->count;
    if (blocks->counts && blocks->count_size == sizeof(int))
        count = ((const int *)blocks->counts)[index];
    else if (blocks->counts)
        count = ((const MPI_Count *)blocks->counts)[index];
    return count > 0 ? swm_bytes(count, blocks->types ? blocks->types[index] : blocks->type) : 0;
}

/* The first `count` blocks, less those whose bit is set in `absent`. */
static uint64_t total(const struct swm_blocks *blocks, int count, uint64_t absent)
{
    if (!blocks->counts)
        return (uint64_t)(count - __builtin_popcountll(absent)) * block(blocks, 0);
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        if (i >= 64 || !(absent >> i & 1))
            sum += block(blocks, i);
    return sum;
}

/* A block for each peer. */
static uint64_t for_all(const struct swm_blocks *blocks, const struct swm_comm *comm, bool in_place)
{
    return total(blocks, comm->peers, 0) - (in_place ? block(blocks, comm->rank) : 0);
}

/* The root moves a block for each peer, and each of those moves one. */
static int32_t rooted(const struct swm_operation *operation, const struct swm_comm *comm,
                      const struct swm_blocks *of_root, uint64_t *root_bytes, const struct swm_blocks *of_leaf,
                      uint64_t *leaf_bytes)
{
    int root = operation->root;
    bool inter = comm->def.remote_group, is_root = inter ? root == MPI_ROOT : root == comm->rank;
    bool in_place = is_root && !inter && operation->in_place;
    if (is_root)
        *root_bytes = for_all(of_root, comm, in_place);
    if (root >= 0 && !in_place)
        *leaf_bytes = block(of_leaf, 0);
    return root >= 0 ? root : is_root ? SW_ROOT_SELF : SW_ANY;
}

static struct sw_shape describe(const struct swm_operation *operation, const struct swm_comm *comm)
{
    const struct swm_blocks *sent = &operation->sent, *received = &operation->received;
    const bool in_place = operation->in_place;
    const uint64_t others = (uint64_t)comm->peers - in_place;
    struct sw_shape shape = swm_rootless(operation->op, comm);
    switch (operation->op) {
    case SW_COLL_BCAST:
    case SW_COLL_SCATTER:
    case SW_COLL_SCATTERV:
        shape.peer = rooted(operation, comm, sent, &shape.size, received, &shape.aux);
        break;
    case SW_COLL_REDUCE:
    case SW_COLL_GATHER:
    case SW_COLL_GATHERV:
        shape.peer = rooted(operation, comm, received, &shape.aux, sent, &shape.size);
        break;
    case SW_COLL_ALLREDUCE:
        shape.size = shape.aux = others * block(sent, 0);
        break;
    case SW_COLL_ALLGATHER:
    case SW_COLL_ALLGATHERV:
        shape.size = others * (in_place ? block(received, comm->rank) : block(sent, 0));
        shape.aux = for_all(received, comm, in_place);
        break;
    case SW_COLL_ALLTOALL:
    case SW_COLL_ALLTOALLV:
    case SW_COLL_ALLTOALLW:
        shape.aux = for_all(received, comm, in_place);
        shape.size = in_place ? shape.aux : for_all(sent, comm, false);
        break;
    case SW_COLL_REDUCE_SCATTER:
    case SW_COLL_REDUCE_SCATTER_BLOCK: /* the counts are those of the local group */
        shape.size = total(sent, comm->size, 0) - (in_place ? block(sent, comm->rank) : 0);
        shape.aux = others * block(sent, comm->rank);
        break;
    case SW_COLL_SCAN:
    case SW_COLL_EXSCAN: {
        bool own = operation->op == SW_COLL_SCAN && !in_place;
        shape.size = (uint64_t)(comm->size - comm->rank - 1 + own) * block(sent, 0);
        shape.aux = (uint64_t)(comm->rank + own) * block(sent, 0);
        break;
    }
    case SW_COLL_NEIGHBOR:
        shape.size = total(sent, comm->outdegree, comm->absent);
        shape.aux = total(received, comm->indegree, comm->absent);
        break;
    default:
        break;
    }
    return shape;
}

void swm_collective(struct swm_call *call, const struct swm_operation *operation)
{
    const struct swm_comm *comm = swm_comm_of(operation->comm);
    swm_enter(call);
    if ((call->collective = comm))
        swm_at_entry(call, describe(operation, comm));
}

void swm_synchronize(struct swm_call *call, enum sw_collective op, struct swm_comm *comm)
{
    swm_enter(call);
    call->comm = comm;
    if ((call->collective = comm))
        swm_at_entry(call, swm_rootless(op, comm));
}

void swm_collective_started(const struct swm_call *call, const struct swm_operation *operation, MPI_Request request)
{
    const struct swm_comm *comm = swm_comm_of(operation->comm);
    if (comm)
        swm_request_started(call, describe(operation, comm), request);
}

/* Ranks may start persistent collectives in different orders, so each counts its instances on a communicator of
 * its own. */
void swm_collective_prepared(const struct swm_operation *operation, MPI_Request request)
{
    SW_AUTOFREE struct swm_comm *own = swm_comm_child(swm_comm_of(operation->comm), SW_COMM_PLAIN);
    if (own)
        swm_request_prepared(describe(operation, own), request);
}

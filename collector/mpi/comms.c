/* Gives each communicator an identity that all its members arrive at alone. MPI makes them call the collectives of
 * a communicator in the same order, so "the n-th child of that parent" means the same everywhere. A handle that MPI
 * reuses gets a new identity. */
#include "mpi/adapter.h"

#define ADOPTED (1ULL << 63) /* keeps the numbers of adopted communicators apart from those of children */

struct swm_comm *swm_world;
static struct swc_map comms;
static struct swc_map adoptions; /* how many there were, by a hash of parent, members and tag */

struct swm_comm *swm_table_get(const struct swc_map *table, uint64_t key)
{
    SWM_LOCKED;
    return (struct swm_comm *)swc_map_get(table, key);
}

void swm_table_put(struct swc_map *table, uint64_t key, struct swm_comm *comm)
{
    SWM_LOCKED;
    free((void *)swc_map_get(table, key));
    if (!swc_map_set(table, key, (uintptr_t)comm))
        free(comm);
}

static struct swm_comm *on_heap(const struct swm_comm *comm)
{
    struct swm_comm *kept = malloc(sizeof *kept);
    if (kept)
        *kept = *comm;
    else
        swc_out_of_memory();
    return kept;
}

/* Defines the communicator, if its members are known, and returns its record. */
static struct swm_comm *keep(struct swm_comm comm)
{
    if (!comm.def.group)
        return NULL;
    comm.id = swc_define((struct sw_def){SW_DEF_COMM, .comm = comm.def});
    return on_heap(&comm);
}

static struct swm_comm with_members(MPI_Group group)
{
    struct swm_comm comm = {.def.group = swm_group_of(group)};
    REAL(Group_rank)(group, &comm.rank);
    REAL(Group_size)(group, &comm.size);
    comm.peers = comm.size;
    return comm;
}

/* Its group is 0 if MPI would not say. */
static struct swm_comm describe(MPI_Comm handle)
{
    MPI_Group group;
    int inter = 0;
    if (REAL(Comm_test_inter)(handle, &inter) != MPI_SUCCESS || REAL(Comm_group)(handle, &group) != MPI_SUCCESS)
        return (struct swm_comm){0};
    struct swm_comm comm = with_members(group);
    if (!inter)
        swm_topology_describe(handle, group, &comm);
    REAL(Group_free)(&group);
    if (inter && REAL(Comm_remote_group)(handle, &group) == MPI_SUCCESS) {
        comm.def.remote_group = swm_group_of(group);
        REAL(Group_size)(group, &comm.peers);
        REAL(Group_free)(&group);
    }
    return comm;
}

void swm_world_define(MPI_Group group)
{
    struct swm_comm world = with_members(group);
    world.def.name = "MPI_COMM_WORLD";
    world.def.kind = SW_COMM_WORLD;
    swm_world = keep(world);
}

static uint64_t count_adoption(const struct sw_comm_def *def, uint64_t tag)
{
    uint64_t identity[] = {def->parent, def->group, def->remote_group, tag};
    uint64_t key = sw_launch_hash(0, identity, sizeof identity);
    SWM_LOCKED;
    uint64_t count = swc_map_get(&adoptions, key) + 1;
    swc_map_set(&adoptions, key, count);
    return count;
}

static struct swm_comm *adopt(MPI_Comm handle, uint32_t parent, uint64_t tag)
{
    if (!handle || handle == MPI_COMM_NULL || !swm_groups_have_world())
        return NULL;
    struct swm_comm comm = describe(handle);
    comm.def.name = handle == MPI_COMM_SELF ? "MPI_COMM_SELF" : NULL;
    comm.def.parent = parent;
    comm.def.number = ADOPTED | ((tag << 32) + count_adoption(&comm.def, tag));
    swm_table_put(&comms, KEY(handle), keep(comm));
    return swm_table_get(&comms, KEY(handle));
}

void swm_comm_adopt(MPI_Comm handle, MPI_Comm parent_handle, uint64_t tag)
{
    const struct swm_comm *parent = swm_comm_of(parent_handle);
    adopt(handle, parent ? parent->id : 0, tag);
}

struct swm_comm *swm_comm_find(MPI_Comm handle)
{
    static pthread_mutex_t first_use = PTHREAD_MUTEX_INITIALIZER;
    struct swm_comm *comm = swm_table_get(&comms, KEY(handle));
    if (SW_UNLIKELY(!comm)) {
        pthread_mutex_lock(&first_use);
        if (!(comm = swm_table_get(&comms, KEY(handle))))
            comm = adopt(handle, 0, 0);
        pthread_mutex_unlock(&first_use);
    }
    return comm;
}

static struct swm_comm *copy(const struct swm_comm *parent, enum sw_comm_kind kind, uint64_t number)
{
    struct swm_comm comm = *parent;
    comm.def.name = NULL;
    comm.def.kind = kind;
    comm.def.parent = parent->id;
    comm.def.number = number;
    comm.children = 0;
    return keep(comm);
}

struct swm_comm *swm_comm_child(struct swm_comm *parent, enum sw_comm_kind kind)
{
    return parent ? copy(parent, kind, ++parent->children) : NULL;
}

/* The record itself is made only if the call succeeds. */
void swm_child_creating(struct swm_call *call, MPI_Comm parent, enum sw_comm_kind kind, enum sw_collective op)
{
    SW_AUTOFREE struct swm_comm *child = swm_comm_child(swm_comm_of(parent), kind);
    swm_synchronize(call, op, child);
    call->comm = NULL;
    call->child = child ? *child : (struct swm_comm){0};
}

struct swm_comm *swm_child_created(const struct swm_call *call, struct swc_map *table, uint64_t key)
{
    swm_table_put(table, key, call->child.id ? on_heap(&call->child) : NULL);
    return swm_table_get(table, key);
}

/* A rank that gets MPI_COMM_NULL counts the child too. */
void swm_comm_creating(struct swm_call *call, MPI_Comm parent)
{
    swm_synchronize(call, SW_COLL_COMM_CREATE, swm_comm_of(parent));
    if (call->comm)
        call->number = ++call->comm->children;
}

void swm_comm_copied(const struct swm_call *call, MPI_Comm handle)
{
    if (call->comm)
        swm_table_put(&comms, KEY(handle), copy(call->comm, SW_COMM_PLAIN, call->number));
}

void swm_comm_derived(const struct swm_call *call, MPI_Comm handle)
{
    if (!call->comm || handle == MPI_COMM_NULL)
        return;
    struct swm_comm comm = describe(handle);
    comm.def.parent = call->comm->id;
    comm.def.number = call->number;
    swm_table_put(&comms, KEY(handle), keep(comm));
}

/* Open MPI and MPICH give the handle at once, and their Fortran bindings rely on that. */
void swm_comm_copy_started(const struct swm_call *call, MPI_Comm parent_handle, MPI_Comm handle, MPI_Request request)
{
    struct swm_comm *parent = swm_comm_of(parent_handle);
    if (parent) {
        swm_table_put(&comms, KEY(handle), swm_comm_child(parent, SW_COMM_PLAIN));
        swm_request_started(call, swm_rootless(SW_COLL_COMM_CREATE, parent), request);
    }
}

void swm_comm_rename(const struct swm_comm *comm, const char *name)
{
    if (comm) {
        struct sw_def def = {SW_DEF_COMM, comm->id, .comm = comm->def};
        def.comm.name = name;
        swc_define(def);
    }
}

/* Before the call: after it, another thread may already have the handle again. */
void swm_comm_free(const struct swm_call *call, const MPI_Comm *handle)
{
    swm_enter(call);
    if (handle)
        swm_table_put(&comms, KEY(*handle), NULL);
}

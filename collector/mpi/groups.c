/* Groups as lists of world ranks. Equal ones share a definition. */
#include "mpi/adapter.h"

static MPI_Group world;
static bool have_world;
static struct swc_map defined; /* by a hash of the ranks */

bool swm_groups_have_world(void) { return have_world; }

void swm_groups_set_world(MPI_Group group)
{
    if (have_world)
        REAL(Group_free)(&world);
    world = group;
    have_world = group != MPI_GROUP_NULL;
}

static uint32_t define(const int32_t *ranks, int count)
{
    uint64_t key = sw_launch_hash(0, ranks, (size_t)count * sizeof *ranks);
    SWM_LOCKED;
    uint32_t id = (uint32_t)swc_map_get(&defined, key);
    if (!id) {
        id = swc_define((struct sw_def){SW_DEF_GROUP, .group = {ranks, (uint32_t)count}});
        swc_map_set(&defined, key, id);
    }
    return id;
}

uint32_t swm_group_of_ranks(MPI_Group group, const int *ranks, int count)
{
    SW_AUTOFREE int *in_world = calloc(2 * (size_t)count + 1, sizeof *in_world);
    if (!in_world)
        swc_out_of_memory();
    if (!in_world || !have_world)
        return 0;
    int *in_group = in_world + count;
    for (int i = 0; i < count; i++)
        in_world[i] = in_group[i] = ranks ? ranks[i] : i;
    /* Translating takes quadratic time in some libraries, so the largest group is spared. */
    if (count && group != world && REAL(Group_translate_ranks)(group, count, in_group, world, in_world) != MPI_SUCCESS)
        return 0;
    for (int i = 0; i < count; i++)
        in_world[i] = SW_MAX(in_world[i], -1); /* MPI_UNDEFINED is negative */
    return define(in_world, count);
}

uint32_t swm_group_of(MPI_Group group)
{
    int size = 0;
    return REAL(Group_size)(group, &size) == MPI_SUCCESS ? swm_group_of_ranks(group, NULL, size) : 0;
}

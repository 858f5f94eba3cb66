/* A rank's neighbours in a communicator's topology, for the neighbourhood collectives. */
#include "mpi/adapter.h"

static void count_neighbours(MPI_Comm handle, int kind, struct swm_comm *comm)
{
    int weighted;
    if (kind == MPI_DIST_GRAPH) {
        REAL(Dist_graph_neighbors_count)(handle, &comm->indegree, &comm->outdegree, &weighted);
        return;
    }
    if (kind == MPI_CART) {
        REAL(Cartdim_get)(handle, &comm->indegree);
        comm->indegree *= 2;
    } else {
        REAL(Graph_neighbors_count)(handle, comm->rank, &comm->indegree);
    }
    comm->outdegree = comm->indegree;
}

/* Returns how many of a grid's neighbours exist, and moves them to the front. */
static int grid_neighbours(MPI_Comm handle, struct swm_comm *comm, int *sources)
{
    int present = 0;
    for (int i = 0; i < comm->indegree; i += 2)
        REAL(Cart_shift)(handle, i / 2, 1, &sources[i], &sources[i + 1]);
    for (int i = 0; i < comm->indegree; i++) {
        if (sources[i] != MPI_PROC_NULL)
            sources[present++] = sources[i];
        else if (i < 64)
            comm->absent |= 1ULL << i;
    }
    return present;
}

void swm_topology_describe(MPI_Comm handle, MPI_Group group, struct swm_comm *comm)
{
    int kind = MPI_UNDEFINED;
    if (REAL(Topo_test)(handle, &kind) != MPI_SUCCESS || kind == MPI_UNDEFINED)
        return;
    count_neighbours(handle, kind, comm);
    int count = comm->indegree;
    size_t room = (size_t)SW_MAX(count, comm->outdegree) + 1;
    SW_AUTOFREE int *sources = calloc(4 * room, sizeof *sources);
    if (!sources) {
        swc_out_of_memory();
        return;
    }
    if (kind == MPI_CART)
        count = grid_neighbours(handle, comm, sources);
    else if (kind == MPI_GRAPH)
        REAL(Graph_neighbors)(handle, comm->rank, count, sources);
    else
        REAL(Dist_graph_neighbors)
    (handle, count, sources, sources + room, comm->outdegree, sources + 2 * room, sources + 3 * room);
    comm->def.sources = swm_group_of_ranks(group, sources, count);
}

/* What MPI 4 adds, in a program that never calls MPI_Init. For two ranks. */
#include <mpi.h>

int main(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request request;
    int rank, data[4] = {0}, sink[4];
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv_c(data, 3, MPI_INT, !rank, 1, sink, 4, MPI_INT, !rank, 1, comm, MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(data, rank + 1, MPI_INT, sink, (MPI_Count[]){1, 2}, (MPI_Aint[]){0, 1}, MPI_INT, comm);
    MPI_Allreduce_init(data, sink, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    MPI_Isendrecv(data, 1, MPI_INT, !rank, 2, sink, 1, MPI_INT, !rank, 2, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
#endif
    return 0;
}

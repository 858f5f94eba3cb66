// The exchanges of ring.F90, from a C++ class.
#include <array>
#include <iostream>
#include <mpi.h>

namespace demo
{
struct Ring {
    int rank, ranks;

    __attribute__((noinline)) int exchange() const
    {
        std::array<double, 3> sent{}, received{};
        int total = rank;
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int round = 1; round <= 10; round++)
            MPI_Sendrecv(sent.data(), 3, MPI_DOUBLE, (rank + 1) % ranks, round, received.data(), 3, MPI_DOUBLE,
                         MPI_ANY_SOURCE, round, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return total;
    }
};
} // namespace demo

int main(int argc, char **argv)
{
    demo::Ring ring{};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &ring.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ring.ranks);
    std::cout << std::to_string(ring.exchange()) + "\n";
    return MPI_Finalize();
}

// Calls MPI from a template's method, a file-local function and a thread.
#include <mpi.h>
#include <thread>

static volatile int calls;

namespace sim
{
template <typename T> struct Grid {
    __attribute__((noinline)) void exchange(T value) const
    {
        MPI_Barrier(MPI_COMM_WORLD); /* exchange calls */
        calls = calls + static_cast<int>(value);
    }
};

__attribute__((noinline)) static void step(int count)
{
    Grid<double>().exchange(count);
    calls = calls + 1;
}
} // namespace sim

static void worker()
{
    MPI_Bcast(const_cast<int *>(&calls), 1, MPI_INT, 0, MPI_COMM_WORLD);
    calls = calls + 1;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    sim::step(1);
    std::thread(worker).join();
    MPI_Finalize();
    return 0;
}

// As examples/deadlock.c.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <iostream>
#include <mpi.h>
#include <vector>

namespace grid
{
template <class Cell> struct Halo {
    void receive(std::vector<Cell> &cells)
    {
        MPI_Recv(cells.data(), 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
};
} // namespace grid

int main(int argc, char **argv)
{
    int rank;
    std::vector<double> cells(1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::cout << "up" << std::endl;
    if (rank == 2)
        grid::Halo<double>().receive(cells);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}

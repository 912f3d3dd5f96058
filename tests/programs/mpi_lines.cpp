// See mpi_lines.c.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <csignal>
#include <iostream>
#include <mpi.h>
#include <string>
#include <unistd.h>

int main(int argc, char **argv)
{
    const std::string task = argv[1];
    int rank;
    std::cout << "before\n";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::cout << "after" << '\n';
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1 && task == "abort")
        MPI_Abort(MPI_COMM_WORLD, 3);
    if (rank == 1 && task != "rows")
        std::raise(task == "kill" ? SIGKILL : SIGSEGV);
    for (int row = 0; row < 20 && task == "rows"; row++) {
        std::cout << rank << ',' << row << ',' << std::string(900, '0') << '\n';
        if (row == 9)
            usleep(1200000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}

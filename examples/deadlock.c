/*
 * Hangs, as an example for `brood stacks`: rank 2 waits for a message that nobody sends, and the
 * others wait for rank 2.
 *
 *     brood run --timeout 5 -n 6 ./deadlock
 */
#include <mpi.h>
#include <stdio.h>

static void receive_halo(void)
{
    double halo;
    MPI_Recv(&halo, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("rank %d is up\n", rank);
    fflush(stdout);
    if (rank == 2)
        receive_halo();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}

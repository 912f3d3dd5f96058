/* One of the two programs of pipeline.conf. It prints a number from each of the other ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int rank = 1; rank < size; rank++) {
        long number;
        MPI_Recv(&number, 1, MPI_LONG, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("rank %d sent %ld\n", rank, number);
    }
    MPI_Finalize();
    return 0;
}

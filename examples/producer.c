/* One of the two programs of pipeline.conf. It sends the square of its argument to rank 0. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    long number = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    long square = number * number;
    MPI_Send(&square, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

/* After MPI_Finalize, rank 1 leaves without its exit handlers, and rank 0 works on for longer than
 * brood takes to look for ranks that wait. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 1)
        _exit(0);
    sleep(3);
    puts("done");
}

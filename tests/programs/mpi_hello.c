/* Each rank prints what it knows of its job, some of it learnt through collectives. */
#include <stdio.h>

#include "mpi_common.h"

int main(int argc, char **argv)
{
    int rank, size, sum, neighbours;
    MPI_Comm shared;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
    MPI_Comm_size(shared, &neighbours);
    MPI_Comm_free(&shared);
    printf("rank=%d size=%d host=%s sum=%d shared=%d universe=%d app=%d argument=%s\n", rank, size,
           host_name(), sum, neighbours, world_attribute(MPI_UNIVERSE_SIZE),
           world_attribute(MPI_APPNUM), argc > 1 ? argv[1] : "");
    MPI_Finalize();
    return 0;
}

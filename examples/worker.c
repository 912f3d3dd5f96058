/* What manager.c spawns. It sums its share of the strips under 4 / (1 + x * x), from 0 to 1. */
#include <mpi.h>
#include <stdio.h>

static double sum_strips(int first, int step, int strips)
{
    double area = 0;
    for (int strip = first; strip < strips; strip += step) {
        double x = (strip + 0.5) / strips;
        area += 4 / (1 + x * x) / strips;
    }
    return area;
}

int main(int argc, char **argv)
{
    MPI_Comm manager;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&manager);
    if (manager == MPI_COMM_NULL) {
        fprintf(stderr, "worker: run manager, which spawns me\n");
        MPI_Finalize();
        return 2;
    }

    int rank, size, strips, length;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &length);
    printf("worker %d of %d on %s\n", rank, size, host);

    MPI_Bcast(&strips, 1, MPI_INT, 0, manager);
    double area = sum_strips(rank, size, strips);
    MPI_Reduce(&area, NULL, 1, MPI_DOUBLE, MPI_SUM, 0, manager);

    MPI_Comm_disconnect(&manager);
    MPI_Finalize();
    return 0;
}

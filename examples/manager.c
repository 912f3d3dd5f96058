/*
 * One manager fills the rest of the universe with workers, and they work out pi together.
 *
 *     mpicc -o manager manager.c && mpicc -o worker worker.c
 *     brood run --host node1:2,node2:2 -n 1 ./manager
 */
#include <mpi.h>
#include <stdio.h>

/* One for each slot that the manager leaves free, and at least one. */
static int count_workers(void)
{
    int *universe, known;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &known);
    return known && *universe > 1 ? *universe - 1 : 1;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int count = count_workers();
    printf("manager: spawning %d workers\n", count);
    fflush(stdout);

    MPI_Comm workers;
    MPI_Comm_spawn("./worker", MPI_ARGV_NULL, count, MPI_INFO_NULL, 0, MPI_COMM_SELF, &workers,
                   MPI_ERRCODES_IGNORE);
    int strips = 1200000;
    double pi = 0;
    MPI_Bcast(&strips, 1, MPI_INT, MPI_ROOT, workers);
    MPI_Reduce(NULL, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_ROOT, workers);
    printf("manager: pi is %.9f\n", pi);

    MPI_Comm_disconnect(&workers);
    MPI_Finalize();
    return 0;
}

/* Prints through the language's own buffer, as do its namesakes in other languages.
 *
 *     mpi_lines abort|crash|kill    a line before MPI_Init and one after; then rank 1 ends so
 *     mpi_lines rows                rows of several fields; once a buffer has filled, it pauses
 *                                   for longer than brood lets others wait behind an open line */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    puts("before");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("after");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1 && !strcmp(argv[1], "abort"))
        MPI_Abort(MPI_COMM_WORLD, 3);
    if (rank == 1 && strcmp(argv[1], "rows") != 0)
        raise(strcmp(argv[1], "kill") ? SIGSEGV : SIGKILL);
    for (int row = 0; row < 20 && !strcmp(argv[1], "rows"); row++) {
        printf("%d,%d,", rank, row);
        printf("%0900d\n", 0);
        if (row == 9)
            usleep(1200000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}

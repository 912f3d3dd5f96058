/* spawner ROUNDS WORKERS [HOST]: spawns copies of itself, talks to them and disconnects. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REPORT_EVERY = 200
};

static void talk(MPI_Comm others, int root)
{
    MPI_Bcast(&(int){0}, 1, MPI_INT, root, others);
    MPI_Comm_disconnect(&others);
}

static void manage(char **argv)
{
    long rounds = strtol(argv[1], NULL, 10), workers = strtol(argv[2], NULL, 10);
    MPI_Info keys;
    MPI_Info_create(&keys);
    if (argv[3])
        MPI_Info_set(keys, "host", argv[3]);
    double start = MPI_Wtime();
    for (long round = 1; round <= rounds; round++) {
        MPI_Comm children;
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, (int)workers, keys, 0, MPI_COMM_SELF, &children,
                       MPI_ERRCODES_IGNORE);
        talk(children, MPI_ROOT);
        if (round % REPORT_EVERY == 0) {
            printf("round %ld: %.1f ms each\n", round, (MPI_Wtime() - start) * 1000 / REPORT_EVERY);
            fflush(stdout);
            start = MPI_Wtime();
        }
    }
    MPI_Info_free(&keys);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        talk(parent, 0);
    else if (argc >= 3)
        manage(argv);
    return MPI_Finalize();
}

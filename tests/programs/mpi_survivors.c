/*
 * The last ranks die, and the others go on.
 *
 *     mpi_survivors DEATHS HOW
 *
 * HOW is `kill`, `exit`, or `wait` for somebody else to end them. With Open MPI the survivors
 * shrink, spawn replacements, merge with them and compute. With MPICH they only learn who has died.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi_common.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static void die(const char *how)
{
    if (!strcmp(how, "kill"))
        raise(SIGKILL);
    if (!strcmp(how, "exit"))
        exit(0);
    puts("waiting");
    for (;;)
        pause();
}

static void await_deaths(int deaths)
{
    MPI_Group failed, world;
    for (int known = 0, unused; known < deaths; usleep(2000)) {
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &unused, MPI_STATUS_IGNORE);
        MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed);
        MPI_Group_size(failed, &known);
    }
    int rank, lowest = -1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0, dead; i < deaths; i++) {
        MPI_Group_translate_ranks(failed, 1, &i, world, &dead);
        lowest = lowest < 0 || dead < lowest ? dead : lowest;
    }
    printf("name=survivor rank=%d lowest=%d\n", rank, lowest);
}

#ifdef OPEN_MPI
static void merge(MPI_Comm link, int is_child)
{
    MPI_Comm whole;
    int rank, one = 1, sum;
    MPI_Intercomm_merge(link, is_child, &whole);
    MPI_Comm_rank(whole, &rank);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, whole);
    printf("name=merged rank=%d sum=%d\n", rank, sum);
    MPI_Comm_free(&whole);
    MPI_Comm_disconnect(&link);
}

static void replace(char **argv, int deaths)
{
    MPI_Comm living, children;
    MPIX_Comm_shrink(MPI_COMM_WORLD, &living);
    MPI_Comm_set_errhandler(living, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_spawn(argv[0], argv + 1, deaths, MPI_INFO_NULL, 0, living, &children,
                   MPI_ERRCODES_IGNORE);
    merge(children, 0);
    MPI_Comm_free(&living);
}
#else
static void merge(MPI_Comm link, int is_child)
{
}

static void replace(char **argv, int deaths)
{
}
#endif

int main(int argc, char **argv)
{
    int rank, size, deaths = (int)strtol(argv[1], NULL, 10);
    MPI_Comm parent;
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        merge(parent, 1);
        return MPI_Finalize();
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank >= size - deaths)
        die(argv[2]);
    await_deaths(deaths);
    replace(argv, deaths);
    return MPI_Finalize();
}

/*
 * MPI sessions, with no MPI_Init unless there is a spawn.
 *
 *     mpi_sessions sum SET...     a sum over each process set that the rank is in
 *     mpi_sessions list           prints the process sets
 *     mpi_sessions describe SET   prints its size, and the world's ranks that are in it
 *     mpi_sessions halves         an intercommunicator between the even and the odd ranks
 *     mpi_sessions family         a communicator from a group of parents and children
 *     mpi_sessions merged         the same, by way of MPI_Intercomm_merge
 */
#include <stdio.h>
#include <string.h>

#include "mpi_common.h"

static MPI_Session session;

static void report_sum(const char *name, MPI_Comm comm)
{
    int rank, one = 1, sum;
    MPI_Comm_rank(comm, &rank);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    printf("name=%s rank=%d sum=%d\n", name, rank, sum);
    MPI_Comm_free(&comm);
}

static void sum_over(const char *name, MPI_Group group)
{
    MPI_Comm comm;
    int rank;
    MPI_Group_rank(group, &rank);
    if (rank != MPI_UNDEFINED) {
        MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        report_sum(name, comm);
    }
    MPI_Group_free(&group);
}

static MPI_Group group_of(const char *set)
{
    MPI_Group group;
    MPI_Group_from_session_pset(session, set, &group);
    return group;
}

static void list_sets(void)
{
    int count;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    for (int i = 0; i < count; i++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = 0;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
        printf("set %s\n", name);
    }
}

static void describe_set(const char *name)
{
    MPI_Group set = group_of(name), world = group_of("mpi://WORLD");
    MPI_Info info;
    char text[16];
    int size, found, length = sizeof text;
    MPI_Session_get_pset_info(session, name, &info);
    MPI_Info_get_string(info, "mpi_size", &length, text, &found);
    printf("%s of", found ? text : "none");
    MPI_Group_size(set, &size);
    for (int i = 0, rank; i < size; i++) {
        MPI_Group_translate_ranks(set, 1, &i, world, &rank);
        printf(" %d", rank);
    }
    printf("\n");
    MPI_Info_free(&info);
    MPI_Group_free(&set);
    MPI_Group_free(&world);
}

static void join_halves(void)
{
    MPI_Group world = group_of("mpi://WORLD"), halves[2];
    MPI_Comm link;
    int rank, size;
    MPI_Group_rank(world, &rank);
    MPI_Group_size(world, &size);
    for (int i = 0; i < 2; i++)
        MPI_Group_range_incl(world, 1, (int[][3]){{i, size - 1, 2}}, &halves[i]);
    MPI_Intercomm_create_from_groups(halves[rank % 2], 0, halves[!(rank % 2)], 0, "halves",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &link);
    report_sum(rank % 2 ? "odd" : "even", link);
    MPI_Group_free(&halves[0]);
    MPI_Group_free(&halves[1]);
    MPI_Group_free(&world);
}

static void sum_within_merged(MPI_Comm link, int is_child, MPI_Group group)
{
    MPI_Comm merged, comm;
    MPI_Intercomm_merge(link, is_child, &merged);
    MPI_Comm_create_group(merged, group, 0, &comm);
    report_sum("family", comm);
    MPI_Comm_free(&merged);
    MPI_Group_free(&group);
}

static void join_family(char **argv)
{
    MPI_Comm link;
    MPI_Group sides[2], both;
    MPI_Comm_get_parent(&link);
    int is_child = link != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &link,
                       MPI_ERRCODES_IGNORE);
    MPI_Comm_group(link, &sides[is_child]);
    MPI_Comm_remote_group(link, &sides[!is_child]);
    MPI_Group_union(sides[0], sides[1], &both);
    if (!strcmp(argv[1], "merged"))
        sum_within_merged(link, is_child, both);
    else
        sum_over("family", both);
    MPI_Group_free(&sides[0]);
    MPI_Group_free(&sides[1]);
    MPI_Comm_disconnect(&link);
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "family") || !strcmp(argv[1], "merged")) {
        MPI_Init(NULL, NULL);
        join_family(argv);
        return MPI_Finalize();
    }
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (!strcmp(argv[1], "list"))
        list_sets();
    if (!strcmp(argv[1], "halves"))
        join_halves();
    if (!strcmp(argv[1], "describe"))
        describe_set(argv[2]);
    for (int i = 2; i < argc && !strcmp(argv[1], "sum"); i++)
        sum_over(argv[i], group_of(argv[i]));
    return MPI_Session_finalize(&session);
}

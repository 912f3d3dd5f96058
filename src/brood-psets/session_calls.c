/* MPICH 5 asks for no process sets over PMI. These stand in for the four calls that name or count
 * sets: they add the job's sets behind the library's own, as parts of mpi://WORLD. Whatever is not
 * about those sets goes to the library, which so reports every error in its own way.
 *
 * Each call has both of its names, as Fortran's bindings and profilers call the PMPI one. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"
#include "sets.h"

/* An int or a pointer, by the ABI. Either is passed in one register. */
typedef intptr_t handle;

/* Where the library writes one. */
union stored_handle {
    int number;
    handle pointer;
};

enum {
    NO_SUCH_CALL = 16, /* an error in every ABI */
    MPICH_INFO_NULL = 0x1c000000,
    MPICH_ERRORS_RETURN = 0x54000001,
    STANDARD_INFO_NULL = 0x130,
    STANDARD_ERRORS_RETURN = 0x143,
};

typedef int init_function(handle info, handle errors, void *session);
typedef int create_function(handle group, const char *tag, handle info, handle errors, void *comm);
typedef int count_function(handle session, handle info, int *count);
typedef int name_function(handle session, handle info, int number, int *length, char *name);
typedef int set_function(handle session, const char *name, void *result);
typedef int include_function(handle group, int count, int ranges[][3], void *result);
typedef int free_function(void *object);
typedef int put_function(handle info, const char *key, const char *value);

#define EXPORTED __attribute__((visibility("default")))
EXPORTED init_function MPI_Session_init, PMPI_Session_init;
EXPORTED count_function MPI_Session_get_num_psets, PMPI_Session_get_num_psets;
EXPORTED name_function MPI_Session_get_nth_pset, PMPI_Session_get_nth_pset;
EXPORTED set_function MPI_Session_get_pset_info, PMPI_Session_get_pset_info;
EXPORTED set_function MPI_Group_from_session_pset, PMPI_Group_from_session_pset;

#define CALL(type, name, ...)                                                                      \
    (library_symbol(name) ? ((type *)library_symbol(name))(__VA_ARGS__) : NO_SUCH_CALL)

static const char world_name[] = "mpi://WORLD";

static handle read_handle(const void *stored)
{
    return library_abi() == ABI_MPICH ? *(const int *)stored : *(const handle *)stored;
}

static bool is_added_set(const char *name, struct ranges *set)
{
    return library_abi() != ABI_OTHER && sets_members(name, set);
}

/* With PMI 1.1, MPICH sets up its whole world for a process's first communicator, and waits there
 * for every rank. One that is in no set might never come, so all make a communicator at once. If
 * that fails, the program's own first communicator reports it. */
static void set_up_world(handle session)
{
    bool ints = library_abi() == ABI_MPICH;
    union stored_handle self = {0}, comm = {0};
    if (CALL(set_function, "PMPI_Group_from_session_pset", session, "mpi://SELF", &self))
        return;
    if (!CALL(create_function, "PMPI_Comm_create_from_group", read_handle(&self), "brood",
              ints ? MPICH_INFO_NULL : STANDARD_INFO_NULL,
              ints ? MPICH_ERRORS_RETURN : STANDARD_ERRORS_RETURN, &comm))
        (void)CALL(free_function, "PMPI_Comm_free", &comm);
    (void)CALL(free_function, "PMPI_Group_free", &self);
}

int PMPI_Session_init(handle info, handle errors, void *session)
{
    int status = CALL(init_function, "PMPI_Session_init", info, errors, session);
    if (!status && sets_count() && library_abi() != ABI_OTHER)
        set_up_world(read_handle(session));
    return status;
}

int PMPI_Session_get_num_psets(handle session, handle info, int *count)
{
    int status = CALL(count_function, "PMPI_Session_get_num_psets", session, info, count);
    if (!status && library_abi() != ABI_OTHER)
        *count += sets_count();
    return status;
}

int PMPI_Session_get_nth_pset(handle session, handle info, int number, int *length, char *name)
{
    int own = 0;
    if (library_abi() != ABI_OTHER && length && (*length == 0 || (*length > 0 && name))) {
        int status = CALL(count_function, "PMPI_Session_get_num_psets", session, info, &own);
        if (status)
            return status;
    }
    if (!own || number < own || number - own >= sets_count())
        return CALL(name_function, "PMPI_Session_get_nth_pset", session, info, number, length,
                    name);
    int needed = snprintf(name, (size_t)*length, "%s", sets_name(number - own)) + 1;
    if (*length == 0)
        *length = needed;
    return 0;
}

int PMPI_Session_get_pset_info(handle session, const char *name, void *result)
{
    struct ranges set;
    bool added = is_added_set(name, &set);
    int status = CALL(set_function, "PMPI_Session_get_pset_info", session,
                      added ? world_name : name, result);
    if (!added)
        return status;
    char size[16];
    snprintf(size, sizeof size, "%d", set.ranks);
    free(set.items);
    return status ? status
                  : CALL(put_function, "PMPI_Info_set", read_handle(result), "mpi_size", size);
}

int PMPI_Group_from_session_pset(handle session, const char *name, void *result)
{
    struct ranges set;
    if (!result || !is_added_set(name, &set))
        return CALL(set_function, "PMPI_Group_from_session_pset", session, name, result);
    union stored_handle world = {0};
    int status = CALL(set_function, "PMPI_Group_from_session_pset", session, world_name, &world);
    if (!status) {
        status = CALL(include_function, "PMPI_Group_range_incl", read_handle(&world), set.count,
                      set.items, result);
        (void)CALL(free_function, "PMPI_Group_free", &world);
    }
    free(set.items);
    return status;
}

/* A profiler that the program is linked with has the call first, and then comes to the above. */
#define PROFILED(type, name, ...)                                                                  \
    (library_symbol(#name) == library_symbol("P" #name) ? P##name(__VA_ARGS__)                     \
                                                        : CALL(type, #name, __VA_ARGS__))

int MPI_Session_init(handle info, handle errors, void *session)
{
    return PROFILED(init_function, MPI_Session_init, info, errors, session);
}

int MPI_Session_get_num_psets(handle session, handle info, int *count)
{
    return PROFILED(count_function, MPI_Session_get_num_psets, session, info, count);
}

int MPI_Session_get_nth_pset(handle session, handle info, int number, int *length, char *name)
{
    return PROFILED(name_function, MPI_Session_get_nth_pset, session, info, number, length, name);
}

int MPI_Session_get_pset_info(handle session, const char *name, void *result)
{
    return PROFILED(set_function, MPI_Session_get_pset_info, session, name, result);
}

int MPI_Group_from_session_pset(handle session, const char *name, void *result)
{
    return PROFILED(set_function, MPI_Group_from_session_pset, session, name, result);
}

/* What the MPI test programs share. */
#pragma once

#include <mpi.h>
#include <unistd.h>

/* MPI_UNIVERSE_SIZE or MPI_APPNUM, or -1 if the launcher has not set it. */
static inline int world_attribute(int key)
{
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return found ? *value : -1;
}

static inline const char *host_name(void)
{
    static char name[256];
    gethostname(name, sizeof name - 1);
    return name;
}

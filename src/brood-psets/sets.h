/* The job's process sets, as node/mpi_env.c describes them to a rank. For N from 0, up to the first
 * that is not set:
 *
 *     BROOD_PSET_N=ocean
 *     BROOD_PSET_N_RANKS=0-3,8-8, */
#pragma once

#include <stdbool.h>

struct ranges {
    int (*items)[3]; /* first, last and stride; the caller frees them */
    int count;
    int ranks;
};

int sets_count(void);
/* NULL if there is no such set. */
const char *sets_name(int number);
/* False if there is no such set, or its ranks cannot be read. */
bool sets_members(const char *name, struct ranges *set);

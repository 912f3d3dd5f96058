/* The groups that have members here. The standard lets a collective name one in place of its
 * members, and libpmix leaves that to its host. */
#pragma once

#include "brood-pmix/values.h"

/* Copies the members. */
void groups_add(const char *name, const pmix_proc_t *members, size_t count);
/* The one of this name that the process is in. */
void groups_remove(const char *name, const pmix_proc_t *member);
/* Those with a member in the job. */
void groups_forget(uint32_t job);
/* A growing array of the same processes, in which each group that `caller` is in has given way to
 * its members, or to the one with that number. NULL if they name no group. */
pmix_proc_t *groups_expand(const pmix_proc_t *caller, const pmix_proc_t *procs, size_t count);

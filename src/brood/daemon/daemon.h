/* The two ways to start a daemon. */
#pragma once

#include <sys/types.h>

#include "schema/schema.h"

/* Forks the head of a new DVM, and returns a socket on which the caller is its first client.
 *
 * A private DVM lasts until that socket closes. The caller is its keeper, and must pass *head to
 * keeper_collect(). A persistent one gets a keeper of its own, and *head is 0. */
int daemon_start_head(const DvmSpec *spec, pid_t *head);

/* Becomes the keeper of a daemon that reads its Welcome from stdin. */
_Noreturn void daemon_join(void);

/* Serves an Open MPI 5 program that was started without a launcher and now spawns.
 *
 * It has run `prte --singleton NAMESPACE.0 --report-uri FD --keepalive FD` from its PATH. It reads
 * the address of a PMIx server, behind the versions that it speaks, from the first pipe, up to its
 * end, and connects under that name. The second pipe ends when the program does.
 *
 * A child of ours runs a job of one rank with that namespace on this host, in the DVM that `brood
 * run` would use. The rank stands in for the program. It cannot inherit the pipes, so it calls us
 * at a port, sends its daemon's address, and exits when we hang up. */
#pragma once

#include "client/invocation.h"

#define PRTE_RANK_COMMAND "singleton-pmix"

struct prte_pipes {
    int report, keepalive;
};

/* Returns the port to call, in the child. The caller's own process never returns. */
uint16_t prte_fork(struct prte_pipes pipes);
/* The rank of that job. Not for users. */
int command_prte_rank(const char *port_text);

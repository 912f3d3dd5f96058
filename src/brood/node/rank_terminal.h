/* The terminal that --pty gives one rank. It is the rank's stdin, stdout and stderr. Our end is
 * written as its stdin, and read as its stdout with no wait for whole lines. */
#pragma once

#include "node/records.h"
#include "process/exec.h"

/* A descriptor that cannot be made is -1 in the plan. */
void rank_terminal_open(struct rank *rank, struct child_plan *plan);
/* For any rank, once it has exited. Until then the terminal stays, since one that closes its
 * descriptors on its way out would otherwise get SIGHUP. */
void rank_terminal_close(struct rank *rank);
void rank_terminal_resize(struct local_job *job, const Resize *size);

/* Writes standard input to the ranks. A request is answered once every rank has had it, which is
 * what holds the sender back. */
#pragma once

#include "node/records.h"

/* Returns the rank's end, or -1. */
int rank_stdin_open(struct rank *rank);
void rank_stdin_close(struct rank *rank);
void rank_stdin_take(struct local_job *job, struct frame *input);

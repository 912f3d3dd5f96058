/* Writes standard input to the ranks. An Input gets its reply once it is in every rank's pipe,
 * which holds the sender back. One that the sender has only peeked at (Input.peeked) gets it once
 * the rank has read it or has gone, with the number of bytes read. */
#pragma once

#include "node/records.h"

/* Returns the rank's end, or -1. */
int rank_stdin_open(struct rank *rank);
void rank_stdin_close(struct rank *rank);
void rank_stdin_take(struct local_job *job, struct frame *input);
/* In place of rank_stdin_open(): takes over our end of a terminal. */
void rank_stdin_watch(struct rank *rank, int fd);

/* Ranks that exit with 0 before MPI_Init, or after it without PMI's finalize. Nodes report them in
 * a Milestone. That is a failure only if another rank waits for them, so the head then polls the
 * job's daemons: with Inspect in the first case, and with Probe in the second. */
#pragma once

#include "head/records.h"

void missing_ranks_take_milestone(struct head *head, struct frame *frame);

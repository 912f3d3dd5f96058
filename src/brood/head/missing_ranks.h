/* Ranks that exit with 0 before MPI_Init, or after it without PMI's finalize. That is a failure
 * only if another rank waits for them, so the head keeps asking the job's daemons whether one does.
 */
#pragma once

#include "head/records.h"

void missing_ranks_take_milestone(struct head *head, struct frame *frame);

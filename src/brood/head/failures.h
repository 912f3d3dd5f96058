/* What a failed rank, a timeout, a kill or a lost host means, and which jobs it ends.
 *
 * A node reports a rank with RankFailed. A failure inside MPI ends every job that is connected to
 * the rank's; any other ends its own job, unless that has --keep-going. deaths.h has the
 * exception to both. */
#pragma once

#include "head/jobs.h"

void failures_take_report(struct head *head, struct frame *frame);
/* For a rank on that daemon. */
void failures_apply(struct job *job, const RankFailed *failure, uint32_t daemon, bool at_once);
/* Applies an abort that is being held back, if there is one. */
void failures_release_abort(struct job *job);
/* For a job that is about to be launched. */
void failures_start_timeout(struct job *job);
void failures_take_kill(struct head *head, struct frame *request);
void failures_take_lost(struct head *head, const Lost *lost);

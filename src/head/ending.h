/* Failures, time-outs, kills and lost hosts, and which jobs each of them ends. */
#pragma once

#include <signal.h>

#include "head/jobs.h"

/* Records the status unless an earlier failure has, and tells the watchers unless this one only
 * follows from another. */
void job_fail(struct job *job, uint32_t status, const char *format, ...) PRINTF(3, 4);

void ending_start_timeout(struct job *job);
void ending_take_failure(struct frame *frame);
/* Lets an abort that is being held count now. */
void ending_release_abort(struct job *job);
void ending_take_milestone(const struct frame *frame);
void ending_take_kill(const struct frame *request);
void ending_take_lost(const Lost *lost);

/* Collectives across daemons: gathers each one's share, and gives all of them the whole. */
#pragma once

#include "head/jobs.h"

void fences_take(struct frame *frame);
/* For a daemon that has finished with the job: PMI barriers no longer wait for it. */
void fences_excuse(const struct job *job, const struct share *share);
/* Fails the collectives that wait for a job that has ended. */
void fences_fail(const struct job *job);

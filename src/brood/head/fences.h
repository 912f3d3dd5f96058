/* Collectives across daemons. Each daemon that hosts a member sends one Fence with its ranks' data.
 * When all have, each gets a FenceDone with all the data. */
#pragma once

#include "head/jobs.h"

void fences_take(struct head *head, struct frame *frame);
/* For a daemon that has finished with the job: PMI barriers no longer wait for it, nor
 * does any collective once the job has survived a death. */
void fences_skip_node(const struct job *job, const struct job_node *node);
/* Fails the collectives that list a rank of the job which has died. */
void fences_fail_with_dead(const struct job *job);
/* Fails the collectives that wait for a job that has exited. */
void fences_fail(const struct job *job);
void fences_destroy(struct head *head);

/* Named sets of ranks. A process set is the ranks of the programs that were launched with its name.
 * A group lasts from the fence that constructs it to the one that destructs it, or to the end of
 * one of its jobs. */
#pragma once

#include "head/jobs.h"

/* For a Fence of any kind that has succeeded. Returns the context id if it makes a group. */
uint32_t sets_take_fence(struct head *head, struct frame *frame);
void sets_take_list(struct head *head, struct frame *request);
void sets_drop_job(const struct job *job);
void sets_destroy(struct head *head);

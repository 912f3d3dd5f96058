/* The first half of stopping a DVM. Stop is refused while jobs run, unless it is forced. The head
 * then ends them and admits no more. It replies once they are gone and watchers have had their
 * output, or after a timeout. The command then sends Shutdown (tree/tree.h), so that its own daemon
 * leaves last. If the command has gone, the head does. */
#pragma once

#include "head/records.h"

void stopping_take_stop(struct head *head, struct frame *request);
/* Ends all jobs, with `force` after a short grace time, and calls `done` once they are gone. */
void stopping_begin(struct head *head, bool force, loop_callback *done, void *context);
void stopping_destroy(struct head *head);

/* Brings a DVM to rest before its daemons leave: no job runs, and watchers have had their output.
 */
#pragma once

#include "head/records.h"

void stopping_take_stop(struct head *head, struct frame *request);
/* Ends all jobs, with `force` after a short grace time, and calls `done` once they are gone. */
void stopping_begin(struct head *head, bool force, loop_callback *done, void *context);
void stopping_destroy(struct head *head);

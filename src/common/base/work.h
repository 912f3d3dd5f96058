/* Calls that may wait, on a file system for instance, made on threads so that the loop never does.
 *
 * Threads are added for as long as tasks stall, so those hold up no other. Tasks that must
 * keep their order are for the caller to start one after the other. Threads never end, since a
 * child's death signal is tied to the thread that made it. */
#pragma once

#include "base/loop.h"

/* Calls `work` on a thread, and then `done`, which may be NULL, on the loop. Between the two calls
 * nothing else may touch what `work` uses. */
void work_start(loop_callback *work, loop_callback *done, void *context);
/* The same, but the thread does not wake the loop, which is much of what a short task costs. `done`
 * is called at work_collect(), or else within some 10 ms of the task's end. */
void work_start_quietly(loop_callback *work, loop_callback *done, void *context);
/* Treats all tasks so far as if work_start() had started them. */
void work_collect(void);
/* Calls `done` once no task is left, which may be at once. */
void work_when_idle(loop_callback *done, void *context);
/* Takes the descriptor and the first thread now, while there surely is room for them. */
void work_prepare(void);

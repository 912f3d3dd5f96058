/* Admits jobs. Every way to start one comes here, as a Submit. */
#pragma once

#include "head/jobs.h"

void queue_take_submit(struct frame *request);
/* Starts, soon, the queued jobs that now fit, and fails those that no longer ever can. */
void queue_wake(void);
void queue_remove(struct job *job);
/* Refuses all jobs from now on. */
void queue_close(void);

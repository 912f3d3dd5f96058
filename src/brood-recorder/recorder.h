/* Owns the jobs of `brood submit` and writes their output to files. Each job's writes happen on a
 * thread, one batch at a time, so a file that stalls holds up only its own job. A command's Record
 * request becomes a Submit to the head, whose reply is passed back. The recorder then gets Output
 * and sends Consumed. After Ended it closes the files and sends Unwatch, which lets the job
 * complete. If a write fails, it sends a Kill. */
#pragma once

#include "link/endpoint.h"

void recorders_init(struct endpoint *endpoint);
void recorders_take(struct frame *frame);
/* Writes what is held, and calls `done` after that, or once no write has ended for a while. */
void recorders_finish(void (*done)(void));

/* Passes standard input on to the daemons, and their answers back as one. */
#pragma once

#include "head/jobs.h"

void input_take(struct frame *request);
void input_take_reply(const struct frame *reply);
/* Answers what is still open for a job that has ended. */
void input_drop_job(const struct job *job);

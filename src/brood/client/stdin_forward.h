/* Sends the command's standard input to a job, no faster than its ranks read it. Each chunk is an
 * Input request, and only a few await their replies at a time. For one rank, the first page is only
 * peeked at, and the reply says how much of it the rank has read. So a job that reads nothing takes
 * nothing from a shared file or pipe. */
#pragma once

#include "link/frame.h"

/* Whether stdin is known to hold nothing, so that ranks need no pipe. */
bool stdin_is_empty(void);
void stdin_forward_start(uint32_t job, const JobSpec *spec);
void stdin_forward_stop(void);

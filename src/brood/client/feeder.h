/* Sends the command's standard input to a job, no faster than its ranks read it. */
#pragma once

#include "link/frame.h"

/* Whether stdin is known to hold nothing, so that ranks need no pipe. */
bool feeder_has_nothing(void);
void feeder_start(uint32_t job, bool for_one_rank);

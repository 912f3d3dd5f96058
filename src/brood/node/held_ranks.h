/* Counts the ranks that wait for a debugger, and sends HostHeld when all of a job's do here. */
#pragma once

#include "node/records.h"

void held_ranks_add(struct rank *rank);

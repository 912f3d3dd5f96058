/* Follows the call frames of a snapshot. */
#pragma once

#include "brood-stacks/fold.h"
#include "process/snapshot.h"

/* A growing array, innermost first. `memory` is /proc/PID/mem, or -1. */
struct stack_frame *unwind(const struct snapshot *snapshot, int memory);

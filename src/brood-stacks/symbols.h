/* What is at an address of objects.h. */
#pragma once

#include <stdint.h>

#include "brood-stacks/fold.h"

/* A growing array that lasts: the functions that are inlined there, innermost first, and then the
 * one that holds them. */
const struct stack_frame *symbols_at(uint64_t address);

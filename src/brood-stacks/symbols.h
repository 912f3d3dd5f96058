/* What is at an address. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdint.h>

#include "brood-stacks/fold.h"

/* A growing array that lasts: the functions that are inlined there, innermost first, and then the
 * one that holds them. Every call must name the same `dwfl`. */
const struct stack_frame *symbols_at(Dwfl *dwfl, uint64_t address);
/* Adds those to a growing array. Returns what a callback for frames should. */
int symbols_add(struct stack_frame **frames, const struct stack_frame *found);

/* Shows the call stacks of many ranks: each different one of a job once, the rarest first. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

/* In the payload of a Stacks. */
struct rank_stack {
    uint32_t job, rank;
    uint32_t stack; /* an index into the message's `stacks` */
};

struct stack_sample {
    uint32_t job, rank;
    const char *host;
    const char *stack; /* whole lines */
};

/* Whole lines. It reorders the samples. */
char *stack_groups_format(struct arena *arena, struct stack_sample *samples, size_t count);

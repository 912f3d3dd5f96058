/* A set of CPUs as large as Linux allows; cpu_set_t stops at 1024. */
#pragma once

#include <sched.h>

#include "base/error.h"

enum {
    MAX_CPUS = 8192
};

/* For the CPU_*_S macros, with `sizeof mask` and `mask.sets`. */
struct cpu_mask {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

static inline struct cpu_mask cpu_mask_of_process(void)
{
    struct cpu_mask mask;
    if (sched_getaffinity(0, sizeof mask, mask.sets) != 0)
        die("cannot read my CPU mask: %m");
    return mask;
}

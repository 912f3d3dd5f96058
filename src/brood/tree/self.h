/* Who this daemon is. Set once, before its loop runs. */
#pragma once

#include <sys/types.h>

#include "schema/schema.h"

extern struct self {
    const Dvm *dvm;
    uint32_t daemon;
    const char *host;
    pid_t keeper_in_job; /* its keeper if a scheduler has started it, and otherwise 0 */
    uint64_t open_files; /* the soft limit that it was started with */
} self;

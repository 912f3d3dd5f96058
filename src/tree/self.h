/* Who this daemon is. Set once, before its loop runs. */
#pragma once

#include "schema/schema.h"

extern struct self {
    const Dvm *dvm;
    uint32_t daemon;
    const char *host;
    uint64_t open_files; /* the soft limit that it was started with */
} self;

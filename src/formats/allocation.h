/* The hosts that a batch scheduler has granted: Slurm, PBS, LSF or Grid Engine. */
#pragma once

#include "formats/hostlist.h"

struct allocation {
    struct host_list list; /* empty outside an allocation */
    bool slurm;            /* srun reaches these hosts */
};

/* Reads the environment, and the file that it names. */
bool allocation_read(struct arena *arena, struct allocation *allocation, struct error *error);

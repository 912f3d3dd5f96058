/* The hosts that a batch scheduler has granted: Slurm, PBS, LSF or Grid Engine. */
#pragma once

#include "formats/hostlist.h"

struct allocation {
    struct host_list list; /* empty outside an allocation */
    uint32_t *components;  /* for each host of a heterogeneous job of Slurm; otherwise NULL */
    const char *scheduler; /* what other launchers call it, as in "pbs tm" */
    Agent agent;           /* the scheduler's own, or the remote shell if there is no job */
};

/* Reads the environment, and the file that it names. */
bool allocation_read(struct arena *arena, struct allocation *allocation, struct error *error);

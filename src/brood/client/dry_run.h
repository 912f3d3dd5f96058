/* --dry-run: a picture of where a job's ranks would go. */
#pragma once

#include <stdio.h>

#include "model/placement.h"

/* Places the job on these hosts and draws the result. Cores are drawn from this machine's
 * topology for the hosts that have its shape. */
bool dry_run_draw(FILE *out, const JobSpec *spec, const struct host_resources *hosts,
                  size_t host_count, enum place_mode mode, struct error *error);
/* The same for a DVM that does not run. No host is asked: each is taken to be like this one. */
bool dry_run_draw_private(FILE *out, const JobSpec *spec, const DvmSpec *dvm, struct error *error);

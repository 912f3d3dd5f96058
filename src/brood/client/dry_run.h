/* --dry-run: a picture of where a job's ranks would go. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "schema/schema.h"

/* Places the job and draws the result. Each host of `new_dvm` is taken to be like this one. Without
 * it, the session's DVM is asked, and cores are drawn for the hosts that have this one's shape. */
bool dry_run_draw(FILE *out, const JobSpec *spec, const DvmSpec *new_dvm, struct error *error);

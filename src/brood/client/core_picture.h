/* Draws a host's cores with the ranks that are bound to them, for --dry-run. */
#pragma once

#include <stdio.h>

#include "topology/cpu_choice.h"

/* ranks[i] is bound to cpus[i]; they ascend. There is a cell for each core, or for each thread if
 * that is the binding level. */
void core_picture_draw(FILE *out, const struct cpu_table *table, Level bind_level,
                       const struct rank_cpus *cpus, const uint32_t *ranks, uint32_t count);

/* The `soft` key of MPI_Comm_spawn: the numbers of ranks that would do, such as 1,2:10:2.
 *
 *     list    = triplet { "," triplet }
 *     triplet = first [ ":" last [ ":" step ] ]
 *
 * A negative step counts down. Numbers below 1 are passed over. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct soft_range {
    uint32_t least, most; /* both 0 if the list has no number within the limit */
};

/* The smallest and the largest of its numbers from 1 to `limit`. */
bool soft_parse(const char *text, uint32_t limit, struct soft_range *range, struct error *error);

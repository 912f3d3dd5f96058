/* The ranks that have died in families that go on. The head sends Died, and the family's clients
 * get an event for each rank, which is how Open MPI's ULFM hears of it. */
#pragma once

#include "brood-pmix/values.h"

void deaths_take(const Died *died);
/* False for a wildcard. */
bool deaths_include(const pmix_proc_t *name);
void deaths_forget(uint32_t job);

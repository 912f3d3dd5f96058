/* Sets of ranks, such as 0-3,8. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

/* Ascending ids as ranges. */
char *idset_format(struct arena *arena, const uint32_t *ids, size_t count);

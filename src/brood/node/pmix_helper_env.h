/* The environment of brood-pmix. It reads libpmix's private structures, so it must get the library
 * that it was built for, whatever a module has set up for the ranks. */
#pragma once

#include "base/memory.h"

/* Made from this process's own, and ended by a NULL. */
char **pmix_helper_env(struct arena *arena);

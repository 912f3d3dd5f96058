/* Starts the helper programs of a daemon, with the descriptors of link/helper.h. */
#pragma once

#include "link/link.h"
#include "process/child.h"

/* `plan` holds only what is particular to this helper. Returns our end of a socket to it, which
 * closes if it cannot start, or -1. `child` may be NULL. */
int helper_start(const char *name, struct child_plan plan, struct child_events events,
                 void *context, struct child **child, struct error *error);
/* The same for one that speaks frames. NULL in place of -1. */
struct link *helper_link_start(const char *name, struct child_plan plan,
                               const struct link_handlers *handlers, void *context,
                               struct error *error);

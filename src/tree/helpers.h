/* Starts a daemon's brood-pmix or brood-tls. */
#pragma once

#include "process/child.h"

/* As child_start(), with the descriptors of link/helper.h. `plan` holds only what is particular to
 * this helper, and `listening_fd` may be -1. */
pid_t helper_start(const char *name, struct child_plan plan, int link_fd, int listening_fd,
                   child_callback *ended, void *context, struct error *error);

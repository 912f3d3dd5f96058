/* Starts a helper program that speaks frames with this daemon. */
#pragma once

#include "link/link.h"
#include "process/child.h"

/* `plan` holds only what is particular to this helper. If it cannot start, the link closes. Returns
 * NULL if there is no room for the link. */
struct link *helper_link_start(const char *name, struct child_plan plan,
                               const struct link_handlers *handlers, void *context,
                               struct error *error);

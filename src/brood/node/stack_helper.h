/* Starts brood-stacks, and reads its replies. */
#pragma once

#include "process/child.h"

/* `argument` and `folder` may be NULL. Returns our end of its socket, or -1 with no call of
 * `started`. It ends when that is closed. */
int stack_helper_start(const char *argument, const char *folder,
                       void (*started)(void *context, const struct error *failure), void *context);
/* For a thread. NULL if no stack comes within a few seconds. */
char *stack_helper_receive(struct arena *arena, int helper);

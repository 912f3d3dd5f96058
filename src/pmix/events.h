/* Carries the events that clients raise to the clients of other daemons. */
#pragma once

#include "pmix/values.h"

void events_serve(pmix_server_module_t *module);
/* Takes a Notify. */
void events_raise(const struct frame *frame);

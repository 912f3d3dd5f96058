/* Fences, connects and disconnects that reach beyond one job on this host. */
#pragma once

#include "brood-pmix/values.h"

void collectives_serve(pmix_server_module_t *module);
/* Takes a FenceDone. */
void collectives_finish(const struct frame *frame);
/* Answers an Inspect. */
void collectives_inspect(const struct frame *request);

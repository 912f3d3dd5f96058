/* Fetches what a rank has committed from the helper on its host, when no fence has brought it. */
#pragma once

#include "brood-pmix/values.h"

void modex_serve(pmix_server_module_t *module);
/* Answers another helper's Modex, once the rank has committed. */
void modex_provide(struct frame *request);
/* Fails the fetches from a job that has ended. This must precede its deregistration. */
void modex_give_up(uint32_t job);

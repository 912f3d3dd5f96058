/* Fetches what a rank has committed from the helper on its host, when no fence has brought it. The
 * Modex request goes straight to that helper, and the payload of its reply is the data. */
#pragma once

#include "brood-pmix/values.h"

void modex_serve(pmix_server_module_t *module);
/* Replies to another helper's Modex, once the rank has committed. */
void modex_provide(struct frame *request);
/* Fails the fetches from a job that has ended. This must precede its deregistration. */
void modex_fail_job(uint32_t job);

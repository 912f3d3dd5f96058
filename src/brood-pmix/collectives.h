/* Fences, connects and disconnects that reach beyond one job on this host. When all local members
 * have arrived, the helper sends the head a Fence with their data. The head sends FenceDone, with
 * the data of all hosts, once it has each host's Fence or a member has failed. */
#pragma once

#include "brood-pmix/values.h"

void collectives_serve(pmix_server_module_t *module);
/* Takes a FenceDone. */
void collectives_finish(const struct frame *frame);
/* Replies to an Inspect with the collectives that are open, and who has arrived in each. */
void collectives_inspect(const struct frame *request);

/* PMI's barrier. When all of a job's local ranks are in, the keys that they have put go to the head
 * in a Fence, and its FenceDone brings those of all hosts. A job on one host skips the head. */
#pragma once

#include "pmi/state.h"

void pmi_enter_barrier(struct pmi_client *client);
/* For a rank that has exited after init, which may have been a clean exit without finalize. */
void pmi_drop_from_barriers(struct pmi_client *client);
void pmi_take_fence_done(struct pmi_job *job, const struct frame *frame);
/* The barrier that some ranks wait in, or NULL. */
Waiting *pmi_barrier_waiting(const struct pmi_job *job, struct arena *arena);

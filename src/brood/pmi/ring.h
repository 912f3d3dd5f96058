/* Slurm's PMIX_Ring, in which each rank gets a value from its two neighbours. It is two keys of the
 * rank's and a barrier. */
#pragma once

#include "pmi/state.h"

/* `left` is for the rank before, and `right` for the one after. */
void pmi_ring_put(struct pmi_client *client, const char *left, const char *right);
/* After the barrier. */
void pmi_ring_reply(struct pmi_client *client);

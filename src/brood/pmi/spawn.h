/* A spawn comes as one block for each program. After the last they become a Submit, on a thread,
 * since their keys may name host files. */
#pragma once

#include "pmi/state.h"

void pmi_take_spawn_block(struct pmi_client *client, const struct pmi_request *block);
/* PMI-2's request, which has all programs. */
void pmi_take_whole_spawn(struct pmi_client *client, const struct pmi_request *request);
void pmi_forget_spawn(struct pmi_client *client);

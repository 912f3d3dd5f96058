/* A spawn comes as one block for each program. After the last they become a Submit, on a thread,
 * since their keys may name host files. */
#pragma once

#include "pmi/state.h"

void pmi_take_spawn_block(struct pmi_client *client, const struct pmi_request *block);
void pmi_forget_spawn(struct pmi_client *client);

/* A get: of a key that a rank has put, or of one that the launcher provides. */
#pragma once

#include "pmi/state.h"

void pmi_send_key(struct pmi_client *client, const char *key);

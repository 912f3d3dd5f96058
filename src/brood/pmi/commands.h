/* What each PMI-1 command does. A new one is a function and a row of the table in pmi_serve(). */
#pragma once

#include "pmi/state.h"

void pmi_serve(struct pmi_client *client, const struct pmi_request *request);

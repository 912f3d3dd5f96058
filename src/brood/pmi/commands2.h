/* What each PMI-2 command does. A new one is a function and a row of the table in pmi2_serve(). */
#pragma once

#include "pmi/state.h"

void pmi2_serve(struct pmi_client *client, const struct pmi_request *request);
/* Ends the waits for node attributes if no local rank is left that could put one. */
void pmi2_check_waits(struct pmi_job *job);

/* MPI's name service, which the head keeps for the whole DVM. */
#pragma once

#include "pmi/state.h"

void pmi_publish(struct pmi_client *client, char *service, char *port);
void pmi_lookup(struct pmi_client *client, char *service);
void pmi_unpublish(struct pmi_client *client, char *service);

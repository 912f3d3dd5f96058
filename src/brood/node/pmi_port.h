/* PMI at a TCP port, for wrappers that close the descriptors they inherit. A rank connects to
 * $PMI_PORT and sends "cmd=initack pmiid=$PMI_ID". It is told its rank and the job's size, and from
 * then on the socket is like an inherited one. */
#pragma once

#include "node/records.h"

/* Returns the address for $PMI_PORT, or NULL. */
const char *pmi_port_open(struct local_job *job, struct error *error);
/* A rank's environment, with that address in place of a descriptor. */
char **pmi_port_environment(struct arena *arena, char *const *entries, const char *address,
                            const struct rank *rank);
/* Accepts NULL. */
void pmi_port_close(struct pmi_port *port);

/* The file behind the key PMI_hwloc_xmlfile. With it a host's devices are scanned once for each
 * daemon, where MPICH and MVAPICH would scan them in every rank. */
#pragma once

#include "pmi/state.h"

/* Replies to a get of that key, once the file is made. */
void pmi_send_topology(struct pmi_client *client);

/* The file behind the key PMI_hwloc_xmlfile. With it a host's devices are scanned once for each
 * daemon, where MPICH and MVAPICH would scan them in every rank. */
#pragma once

#include <stdbool.h>

/* Has it made, unless that has been tried. Returns whether `ready` is still to be called. */
bool topology_file_make(void (*ready)(void));
/* NULL unless it has been made. */
const char *topology_file_path(void);

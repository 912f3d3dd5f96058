/* Asks the libfabric that Open MPI would use which providers it was built with. */
#pragma once

#include <stdbool.h>

/* Whether each of them needs a fabric, or is one that Open MPI passes over. PSM3, for one, is
 * neither: it runs over any Ethernet card. `framework` has a component `ofi`. */
bool libfabric_is_of_no_use(const char *framework);

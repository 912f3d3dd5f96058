/* The Open MPI that has loaded the component. */
#pragma once

#include <stdbool.h>

#include "brood-openmpi/abi.h"

/* `address` lies in libopen-pal. False unless that is of version 3 to 6, with all that is needed.
 */
bool opal_attach(const void *address);
struct mca_version opal_version(void);
/* One of libmpi or libopen-pal, such as "ompi_pml_base_framework"; NULL if it is not loaded. */
struct mca_framework *opal_framework(const char *symbol);
/* The value of mca_base_NAME, which may be NULL. */
const char *opal_base_parameter(const char *name);
const char *opal_component_folder(void);
/* Waits until it has ended. Open MPI can finalize it all the same. */
void opal_stop_progress_thread(void);
/* Looks for components anew, where the files and the environment as it is now say. */
void opal_reread_component_path(void);

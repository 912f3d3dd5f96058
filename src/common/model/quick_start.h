/* The variables with which a daemon spares ranks the search for hardware that their host lacks.
 * Their values are spelled as no user would, so that a brood which such a rank starts can tell them
 * from settings, and keeps them from other hosts. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* The folder of src/brood-openmpi follows, with a slash of its own. Open MPI stops at the first
 * folder that is missing, as this one may be in a container, so it comes last. The name is the
 * long one: Open MPI 5 hands the short one on to libpmix, which fails on a missing folder. */
#define COMPONENT_PATH_VARIABLE "OMPI_MCA_opal_mca_base_component_path"
#define COMPONENT_PATH_START "SYS_DEFAULT://"

/* UCX takes the value in any case. */
#define UCX_HOOKS_VARIABLE "UCX_MEM_MMAP_HOOK_MODE"
#define UCX_HOOKS_OFF "nOnE"

#define QUICK_START_SWITCH "BROOD_NO_FABRIC"

static inline bool quick_start_is_off(const char *value_of_switch)
{
    return value_of_switch && strcmp(value_of_switch, "0") == 0;
}

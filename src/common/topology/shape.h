/* What this host has inside the process's CPU mask. */
#pragma once

#include "schema/schema.h"

/* Quick enough for every launch: it loads hwloc only where HWLOC_* asks for another topology. */
const Shape *shape_of_this_host(void);

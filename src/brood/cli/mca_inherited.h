/* The parameters of Open MPI's launcher that a user or a site has set for every job. */
#pragma once

#include "cli/settings.h"

/* Applies those of the site's files, the user's files and the environment. Where several have one,
 * the last of these counts. */
void mca_inherit(struct settings *settings);

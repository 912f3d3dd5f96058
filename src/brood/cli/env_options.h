/* Variables that stand for options: brood's own, Hydra's, Intel's and Open MPI's. */
#pragma once

#include "cli/settings.h"

/* Applies the variables that are set, and Open MPI's files. Options come later, and so win. */
bool env_options_read(struct settings *settings, struct error *error);

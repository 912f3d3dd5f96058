/* Makes the one job description out of settings, whichever way they name the programs. */
#pragma once

#include "cli/settings.h"

/* The job lives in the settings' arena. It lacks the caller's directory and variables. */
JobSpec *job_build(struct settings *settings, struct error *error);

/* The jobs of a batch file. */
#pragma once

#include "cli/settings.h"

/* Reads and checks all of the file that the invocation names. `defaults` are the settings of the
 * command line. The batch lives in the invocation's arena. */
struct batch *batch_file_read(const struct settings *defaults, struct invocation *invocation,
                              struct error *error);

/* Explains the status 127 of a script with CRLF line ends. If its first line is `#!/usr/bin/env
 * python3`, exec succeeds, so process/exec.h sees nothing wrong, and env then finds no program. */
#pragma once

#include "node/records.h"

/* `hint` may be "". */
typedef void crlf_callback(struct rank *rank, int wait_status, const char *hint);

/* For a rank that has exited. Calls `done` at once, unless its program has to be read. The job must
 * not finish before that. */
void crlf_check(struct rank *rank, int wait_status, crlf_callback *done);

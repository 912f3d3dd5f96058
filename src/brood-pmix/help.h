/* Text for the user that comes by way of the helper. It goes to a rank's stderr, and a family
 * shows each kind once. */
#pragma once

#include "brood-pmix/internals.h"

/* Takes a PMIx_Log that holds a help message of Open MPI, and refuses any other. */
void help_take_log(struct peer_request *request, const struct log_request *log);
/* Tells why a call of this process has failed, since the caller gets only a code. */
void help_explain(const Proc *caller, const char *reason);
/* As message_fits(), and explains to the caller if its `call` is too large. */
bool help_check_size(const Proc *caller, const char *call, const void *body, size_t payload_length);

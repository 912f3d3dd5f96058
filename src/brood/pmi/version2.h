/* The bytes of PMI-2, as Slurm's libpmi2 and MVAPICH speak it. Pure.
 *
 * A client begins with PMI-1's line `cmd=init pmi_version=2`. Each later message is its length in
 * six characters, padded with spaces on either side, and then `cmd=NAME;KEY=VALUE;...`, with each
 * semicolon of a value doubled. The reply to NAME is NAME-response, with `rc` and the request's
 * `thrid`. */
#pragma once

#include "pmi/request.h"

/* Whether a request that begins with this byte is one of PMI-2. */
bool pmi2_begins_with(char byte);
/* As pmi_request_parse(). A request that is malformed has the command "". */
size_t pmi2_request_parse(struct arena *arena, const char *bytes, size_t length,
                          struct pmi_request *request);
/* A whole message, as a growing array. `fields` are keys and values in turn, up to a NULL key. One
 * whose value is NULL is left out. */
char *pmi2_format(const char *command, const char *const *fields);
/* A growing array of the blocks that PMI-1 has for the same spawn. They borrow from the request. */
struct pmi_request *pmi2_spawn_blocks(struct arena *arena, const struct pmi_request *request);

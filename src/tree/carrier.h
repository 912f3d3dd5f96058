/* A process that carries daemons to their hosts: a remote shell, srun, or for a simulated host
 * brood itself. It keeps what the process says, since that is the best account of a failure. */
#pragma once

#include "base/error.h"

struct carrier;

/* `ended` is called once, and must destroy the carrier. *input and *output become our ends of its
 * stdin and stdout; `output` may be NULL. */
struct carrier *carrier_start(char *const *argv, bool dies_with_us, int *input, int *output,
                              void (*ended)(void *context), void *context, struct error *error);
void carrier_destroy(struct carrier *carrier);

/* Sends the signal, unless that is 0, and SIGKILL if the process is still there a while later. */
void carrier_dismiss(struct carrier *carrier, int signal);

/* Adds to what it has said. */
void carrier_overhear(struct carrier *carrier, const char *text, size_t length);
/* Adds how it ended, if it has, and its last words to the growing array *text. */
void carrier_account(struct carrier *carrier, char **text);

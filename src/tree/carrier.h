/* A process that carries daemons to their hosts: that of a launch agent, or for a simulated
 * host brood itself. It keeps what the process says, since that is the best account of a failure.
 */
#pragma once

#include "base/error.h"

struct carrier;

struct carrier_plan {
    const char *name; /* for messages; NULL for that of the program */
    char **argv;
    char **env; /* NULL for our own */
    bool dies_with_us;
};

/* `ended` is called once, and must destroy the carrier. *input and *output become our ends of its
 * stdin and stdout. */
struct carrier *carrier_start(const struct carrier_plan *plan, int *input, int *output,
                              void (*ended)(void *context), void *context, struct error *error);
void carrier_destroy(struct carrier *carrier);

/* Sends the signal, unless that is 0, and SIGKILL if the process is still there a while later. */
void carrier_dismiss(struct carrier *carrier, int signal);

/* Adds to what it has said. */
void carrier_overhear(struct carrier *carrier, const char *text, size_t length);
/* Adds how it ended, if it has, and its last words to the growing array *text. */
void carrier_account(struct carrier *carrier, char **text);

/* Finds the DVM that a command means. */
#pragma once

#include "link/door.h"

/* Returns a socket to its daemon on this host and sets *door, or returns -1. `wanted` is a name or
 * a UNIQUE; without it there must be exactly one choice. */
int choose_dvm(const char *wanted, bool may_be_private, struct door *door, struct error *error);
/* How many DVMs of this name have a daemon on this host. */
size_t count_dvms_named(const char *name);

/* Finds the DVM that a command means. */
#pragma once

#include "link/control_socket.h"

/* Returns a socket to its daemon on this host and sets *control, or returns -1. `wanted` is
 * a name or a UNIQUE; without it there must be exactly one choice. */
int choose_dvm(const char *wanted, bool may_be_private, struct control_socket *control,
               struct error *error);
/* Whether other DVMs of a name have a daemon on this host, by the order of their UNIQUE. */
struct same_name {
    bool before, after;
};

/* Without `own_unique`, all are before. */
struct same_name find_same_name(const char *name, const char *own_unique);

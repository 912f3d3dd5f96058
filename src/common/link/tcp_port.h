/* A TCP port for other hosts to connect to. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

/* Returns the listening socket and fills in how to reach it, or returns -1. Unless `interface` is
 * NULL or empty, it listens only on one address of that interface. */
int tcp_port_open(struct arena *arena, const char *interface, Contact *contact,
                  struct error *error);

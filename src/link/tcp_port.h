/* A TCP port for other hosts to call. */
#pragma once

#include "schema/schema.h"

/* Returns the listening socket and fills in how to reach it, or returns -1 with errno set. */
int tcp_port_open(struct arena *arena, Contact *contact);

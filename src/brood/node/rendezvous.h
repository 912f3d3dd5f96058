/* The files by which PMIx_tool_init() finds a server, given its namespace, its process or nothing.
 * The keeper's process id works too, since that of a private DVM is the `brood run`. */
#pragma once

#include "base/error.h"
#include "tree/self.h"

/* It can wait on a file system, and is safe on any thread. */
bool rendezvous_write(const struct self *identity, const char *server_nspace, const char *uri,
                      struct error *error);

/* A daemon's life: one table of states and events in serve.c, from its start until it has left. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

/* Call it first, before any descriptor is opened. */
void serve_prepare(void);
/* Opens the folder, the ports and the control socket. `self` must be set. */
bool serve_open(struct error *error);
/* For the first daemon, after that. It borrows the spec. */
void serve_as_head(const DvmSpec *spec);
bool serve_dvm_is_ready(void);
/* Runs the loop, cleans up and exits. */
_Noreturn void serve_until_end(void);
/* Begins to leave, unless that has begun. The head ends its jobs first. */
void serve_leave(void);
/* For a daemon that cannot start. */
_Noreturn void serve_fail(const struct error *error);

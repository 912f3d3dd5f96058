/* A daemon from its start to its exit: one table of states and events in serve.c.
 *
 * To leave, it ends its jobs, sends Shutdown to its neighbours and its PMIx helper, and waits for
 * them. Then it removes its files, lets the head get its last output and its recorders finish,
 * and exits. Each wait but the last has a timeout. */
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

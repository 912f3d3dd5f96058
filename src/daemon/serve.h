/* The life of a daemon that knows who it is: all its parts on one loop, until it leaves. */
#pragma once

#include "base/error.h"

/* Call it first, before any descriptor is opened. */
void serve_prepare(void);
/* Opens the folder, the ports and the door. `self` must be set. */
bool serve_open(struct error *error);
/* Runs the loop, cleans up and exits. */
_Noreturn void serve_until_end(void);
/* Begins to leave, unless that has begun. The head ends its jobs first. */
void serve_leave(void);
/* For a daemon that cannot start. */
_Noreturn void serve_fail(const struct error *error);

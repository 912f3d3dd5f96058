/* The debugger that has started brood as its launcher.
 *
 * On the command's CallDebugger, the helper connects to the debugger under the command's name and
 * asks for that name's job, which has the PMIX_LAUNCH_DIRECTIVES. The debugger then takes the same
 * connection for one to its server, and is a tool like any other. Its first
 * PMIX_DEBUGGER_RELEASE is for the launcher, and brings the command its reply. */
#pragma once

#include "brood-pmix/values.h"

void debugger_call(struct frame *request);
/* False if the event is not the one that the command waits for. */
bool debugger_take_release(const pmix_proc_t *source);
/* For each connection that ends. */
void debugger_take_closing(int fd);

/* The commands that are connected to this daemon. Each is a port.
 *
 * Past a limit, a brood-relay accepts them in the daemon's place. It gets a range of ports in a
 * RelaySetup, passes on each command's frames under its port, and sends Gone when one closes. A
 * frame from port 0 says that it accepts no more. */
#pragma once

#include "base/error.h"
#include "link/stream.h"

bool clients_listen(struct error *error);
void clients_stop_listening(void);
/* Takes the stream. `gone`, which may be NULL, is called when it closes. */
void clients_add(struct stream *stream, void (*gone)(void));
/* For a daemon that is about to exit: writes what can be written, and a Shutdown with the `loss`.
 * Returns whether there is any client. */
bool clients_shut_down(const char *loss);

/* Passes frames both ways between each peer and a socket of the daemon. When one side closes, the
 * other still gets all that came before. While a frame of the peer is slow to arrive, the daemon
 * gets pings. */
#pragma once

#include "link/stream.h"

/* Takes both. */
void relays_add(struct stream *peer, struct stream *daemon);
/* Ends each relay after what the daemon has written so far. Calls `done` when none is left. */
void relays_end(void (*done)(void));

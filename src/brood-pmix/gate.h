/* Decides which connections libpmix gets: those of our own user, once their whole handshake has
 * arrived and the daemon's jobs are registered. Any other costs only itself. */
#pragma once

void gate_open(void);

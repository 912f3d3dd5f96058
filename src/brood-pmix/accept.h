/* Decides which connections libpmix gets: those of our own user, once their whole handshake has
 * arrived and the daemon's jobs are registered. So a foreign, slow or malformed peer cannot block
 * or crash libpmix. */
#pragma once

void accept_start(void);

/* Connects or accepts, until the TLS handshake has proved that the peer knows the secret. A process
 * does one of the two, once. The secret must stay valid. */
#pragma once

#include "link/stream.h"
#include "schema/schema.h"

/* `arrived` gets only peers that have proved the secret. If that is NULL, it is the one that each
 * has agreed with this process's key pair. */
void handshakes_accept(int listening_fd, const char *secret,
                       void (*arrived)(struct stream *stream));
/* Tries all addresses at once, as some will be wrong or filtered. `done` gets the first peer that
 * proves the secret, or NULL. */
void handshakes_connect(const Contact *contact, const char *secret, uint32_t timeout_ms,
                        void (*done)(struct stream *stream));

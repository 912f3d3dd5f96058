/* A stream on TLS 1.3, with a pre-shared key and no certificates. */
#pragma once

#include "link/stream.h"

enum handshake {
    HANDSHAKE_DONE,
    HANDSHAKE_WANTS_READ,
    HANDSHAKE_WANTS_WRITE,
    HANDSHAKE_FAILED,
};

/* Takes the socket, unless it returns NULL. `secret` must outlive the stream. A server without one
 * agrees it with its client: brood-tls/key_pair.h. */
struct stream *tls_open(int fd, bool as_server, const char *secret);
/* Done only when the peer has proved that it knows the secret. */
enum handshake tls_handshake(struct stream *stream);

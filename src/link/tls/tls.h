/* The module that encrypts direct connections. Most launches have none, so it is loaded on need. */
#pragma once

#include "link/stream.h"

enum handshake {
    HANDSHAKE_DONE,
    HANDSHAKE_WANTS_READ,
    HANDSHAKE_WANTS_WRITE,
    HANDSHAKE_FAILED,
};

struct tls_module {
    /* Takes the socket, unless it returns NULL. `secret` must outlive the stream. */
    struct stream *(*open)(int fd, bool as_server, const char *secret);
    /* Done only when the peer has proved that it knows the secret. */
    enum handshake (*shake_hands)(struct stream *stream);
};

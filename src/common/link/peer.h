/* Who is at the other end of a socket, as the kernel tells it. */
#pragma once

#include <stdbool.h>

enum peer {
    PEER_OWN_USER,
    PEER_OTHER_USER, /* or one that has gone */
    PEER_UNKNOWN,    /* the kernel does not tell */
};

/* For a Unix socket, or an IPv4 TCP connection within this host. */
enum peer peer_identify(int fd);
/* False whenever in doubt. */
bool peer_is_own_user(int fd);

/* Who is at the other end of a socket, as the kernel tells it. */
#pragma once

#include <stdbool.h>

/* For a Unix socket, or an IPv4 TCP connection within this host. False whenever in doubt. */
bool peer_is_own_user(int fd);

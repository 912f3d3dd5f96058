/* A message from the head for many daemons crosses each link once, as the payload of a Multicast.
 */
#pragma once

#include "link/link.h"

struct target {
    struct link *link; /* that leads to it; with NULL it is left out */
    uint32_t daemon;
    uint64_t sequence, ack;
};

/* `packed` is from frame_pack(), and `targets` is a growing array. */
void multicast_send(struct blob *packed, const struct target *targets);

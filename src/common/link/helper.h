/* What a helper program gets from the daemon that starts it. */
#pragma once

#include "schema/schema.h"

enum {
    HELPER_LINK_FD = 3,
    HELPER_LISTENER_FD = 4, /* where clients and tools, or other daemons, arrive */
    /* Hexadecimal digits and a NUL. A brood-tls that listens without a secret writes its public key
     * to the link before anything else. */
    KEY_SIZE = 65,
};

/* The first frame on the link, which stays valid. The helper ends unless it is of this kind. */
const Envelope *helper_await_setup(Envelope__BodyCase kind);

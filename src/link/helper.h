/* The descriptors with which a daemon starts its PMIx helper. */
#pragma once

enum {
    HELPER_LINK_FD = 3,
    HELPER_LISTENER_FD = 4, /* where clients and tools arrive */
};

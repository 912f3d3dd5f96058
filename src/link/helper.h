/* The descriptors with which a daemon starts brood-pmix and brood-tls. */
#pragma once

enum {
    HELPER_LINK_FD = 3,
    HELPER_LISTENER_FD = 4, /* where clients and tools, or other daemons, arrive */
    HELPER_POOL_FD = 5,     /* base/blob_pool.h, for brood-tls */
};

/* Which components of Open MPI would decline by themselves on a host without a fabric. Leaving out
 * only those cannot change what is selected, whatever the job's other hosts have. */
#pragma once

#include <stdbool.h>

#include "brood-openmpi/abi.h"

enum transport {
    TRANSPORT_OFI = 1 << 0,
    TRANSPORT_OPENIB = 1 << 1,
    TRANSPORT_PSM = 1 << 2,
    TRANSPORT_UCX = 1 << 3,
    TRANSPORT_USNIC = 1 << 4,
};

struct facts {
    struct mca_version version;
    unsigned wanted; /* the transports that have a setting, or a device that they might use */
    /* Asked only if the answer is needed, as it may load libfabric. */
    bool (*libfabric_is_of_no_use)(const char *framework);
};

/* Whether the rules hold for this version. */
bool exclusions_know(struct mca_version version);
/* A framework's selection with those components excluded too, from malloc(). NULL if it stays. */
char *exclusions_add(const struct facts *facts, const char *framework, const char *selection);

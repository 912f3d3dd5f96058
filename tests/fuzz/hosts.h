/* What holds for every list of hosts that is accepted. */
#pragma once

#include <string.h>

#include "base/limits.h"
#include "formats/hostlist.h"

#include "fuzz.h"

static inline void check_hosts(const struct host_list *list)
{
    REQUIRE(list->count > 0 && list->count <= MAX_HOSTS);
    for (size_t i = 0; i < list->count; i++) {
        const HostSlots *host = list->hosts[i];
        REQUIRE(host->slots <= MAX_RANKS && (host->slots || !host->counted));
        REQUIRE(strlen(host->name) <= MAX_HOST_NAME);
        REQUIRE(*host->name != '-' && *host_name_bare(host->name) != '-');
        REQUIRE(!strpbrk(host->name, " \t\n\"'`$\\;&|<>()[]{}*?~#!=,/"));
    }
}

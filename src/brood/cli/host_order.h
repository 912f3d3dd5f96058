/* Host lists in Hydra's dialect: ranks go round them in the order written. */
#pragma once

#include "cli/settings.h"

/* The order for the groups that name no host themselves. It is NULL if the options ask for another
 * placement, and then the list only names hosts and slots. */
HostOrder *host_order_of(const struct settings *settings, const struct host_list *list);

/* Gathers the apps of a job into groups that are placed as one, and finds each group's hosts. */
#pragma once

#include "model/distribute.h"

/* All apps without a host list, or neighbours with the same one, or a whole multi-prog job, or
 * a debugger's daemons among other apps. */
struct app_group {
    struct rank_group ranks;
    const App *first;
    uint32_t number; /* from 0, in the order of the apps */
    uint32_t apps;
    uint32_t open_apps; /* those that take the slots that are left */
    uint64_t asked;     /* the ranks of the others */
};

struct app_groups {
    struct app_group **groups; /* those with the least choice of hosts first */
    size_t count;
    struct app_group **of_app; /* NULL for a multi-prog job */
};

/* Only sorts the apps into groups, in their own order. */
void app_groups_gather(struct arena *arena, const JobSpec *spec, struct app_groups *groups);
/* Leaves the size of each group open. Fails if a host is unknown, or a group has none to use. */
bool app_groups_form(struct arena *arena, const JobSpec *spec, const struct host_resources *hosts,
                     size_t host_count, struct app_groups *groups, struct error *error);

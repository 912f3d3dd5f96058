/* libpmix's records of the collectives that are under way. */
#include "base/containers.h"
#include "brood-pmix/internals/private.h"

struct open_collective *internals_collectives(struct arena *arena)
{
    struct open_collective *all = NULL;
    FOR_EACH_ITEM (tracker, &pmix_server_globals.collectives, pmix_server_trkr_t) {
        struct open_collective open = {
            .kind = tracker->type == PMIX_CONNECTNB_CMD      ? FENCE_KIND__CONNECT
                    : tracker->type == PMIX_DISCONNECTNB_CMD ? FENCE_KIND__DISCONNECT
                                                             : FENCE_KIND__FENCE,
            .members = tracker->pcs,
            .member_count = tracker->npcs,
            .arrived = ARENA_ARRAY(arena, pmix_proc_t, pmix_list_get_size(&tracker->local_cbs))};
        FOR_EACH_ITEM (arrival, &tracker->local_cbs, pmix_server_caddy_t)
            open.arrived[open.arrived_count++] = name_of(arrival->peer);
        arrput(all, open);
    }
    return all;
}

bool internals_collective_is_open(const void *context)
{
    FOR_EACH_ITEM (tracker, &pmix_server_globals.collectives, pmix_server_trkr_t)
        if (tracker == context)
            return true;
    return false;
}

/* libpmix's records of the collectives that are under way. */
#include <src/util/pmix_hash.h>

#include "base/containers.h"
#include "brood-pmix/internals/private.h"
#include "brood-pmix/values.h"

static FenceKind kind_of(const pmix_server_trkr_t *tracker)
{
    switch (tracker->type) {
    case PMIX_CONNECTNB_CMD:
        return FENCE_KIND__CONNECT;
    case PMIX_DISCONNECTNB_CMD:
        return FENCE_KIND__DISCONNECT;
    case PMIX_GROUP_CONSTRUCT_CMD:
        return FENCE_KIND__GROUP_CONSTRUCT;
    case PMIX_GROUP_DESTRUCT_CMD:
        return FENCE_KIND__GROUP_DESTRUCT;
    default:
        return FENCE_KIND__FENCE;
    }
}

struct open_collective *internals_collectives(struct arena *arena)
{
    struct open_collective *all = NULL;
    FOR_EACH_ITEM (tracker, &pmix_server_globals.collectives, pmix_server_trkr_t) {
        struct open_collective open = {
            .kind = kind_of(tracker),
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

void internals_fail_collective(void *context, pmix_status_t status)
{
    pmix_server_trkr_t *tracker = context;
    FOR_EACH_ITEM (arrival, &tracker->local_cbs, pmix_server_caddy_t) {
        pmix_buffer_t *reply = PMIX_NEW(pmix_buffer_t);
        put(arrival->peer, reply, &status, PMIX_STATUS);
        queue_message(arrival->peer, arrival->hdr.tag, reply);
    }
    if (tracker->event_active)
        pmix_event_del(&tracker->ev);
    pmix_list_remove_item(&pmix_server_globals.collectives, &tracker->super);
    PMIX_RELEASE(tracker);
}

void internals_fail_collectives(bool (*chosen)(const pmix_proc_t *members, size_t count,
                                               const void *context),
                                pmix_status_t status)
{
    pmix_server_trkr_t *tracker, *next;
    PMIX_LIST_FOREACH_SAFE(tracker, next, &pmix_server_globals.collectives, pmix_server_trkr_t)
    {
        if (chosen(tracker->pcs, tracker->npcs, tracker))
            internals_fail_collective(tracker, status);
    }
}

/* The data is a row of pairs: the number of a key, and bytes. */
struct blob *internals_group_info(const pmix_info_t *all_data)
{
    if (!all_data || all_data->value.type != PMIX_BYTE_OBJECT)
        return NULL;
    pmix_data_buffer_t all =
        buffer_view(all_data->value.data.bo.bytes, all_data->value.data.bo.size);
    pmix_data_buffer_t kept = {0};
    uint32_t key;
    pmix_byte_object_t bytes;
    while (buffer_take(&all, &key, PMIX_UINT32) && buffer_take(&all, &bytes, PMIX_BYTE_OBJECT)) {
        if (key == pmix_hash_lookup_key(UINT32_MAX, PMIX_GROUP_INFO, NULL)->index) {
            buffer_put(&kept, &key, PMIX_UINT32);
            buffer_put(&kept, &bytes, PMIX_BYTE_OBJECT);
        }
        free(bytes.bytes);
    }
    return buffer_unload(&kept);
}

/* A connection that the helper makes to a tool. libpmix would make it only while it starts, under
 * the server's own name, and would serve nobody until the tool has released it. */
#include "base/text.h"
#include "brood-pmix/internals/private.h"
#include "brood-pmix/values.h"

/* Both ends number their requests, the tool from the bottom up. */
static const pmix_ptl_tag_t OWN_TAG = UINT32_MAX - 1;
static directives_callback *on_directives;

static pmix_peer_t *create_peer(void)
{
    pmix_peer_t *peer = PMIX_NEW(pmix_peer_t);
    peer->nptr = PMIX_NEW(pmix_namespace_t);
    peer->info = PMIX_NEW(pmix_rank_info_t);
    peer->nptr->compat = pmix_globals.mypeer->nptr->compat;
    return peer;
}

static pmix_status_t connect_as(pmix_peer_t *peer, const char *uri, const pmix_proc_t *name)
{
    pmix_proc_t own_name = pmix_globals.myid;
    bool connected = pmix_globals.connected;
    char *address = NULL;
    pmix_globals.myid = *name;
    pmix_status_t status = pmix_ptl.connect_to_peer((struct pmix_peer_t *)peer,
                                                    &INFO_TEXT(PMIX_SERVER_URI, uri), 1, &address);
    pmix_globals.myid = own_name;
    pmix_globals.connected = connected;
    free(address);
    return status;
}

pmix_status_t internals_call_tool(const char *uri, const pmix_proc_t *as,
                                  directives_callback *callback, pmix_proc_t *tool, int *fd)
{
    pmix_peer_t *peer = create_peer();
    pmix_status_t status = connect_as(peer, uri, as);
    if (status != PMIX_SUCCESS) {
        peer_release(peer);
        return status;
    }
    /* The handshake does not tell the tool's version, so it is taken to be ours. */
    peer->proc_type = pmix_globals.mypeer->proc_type;
    peer->proc_type.type = PMIX_PROC_LAUNCHER;
    peer->info->uid = geteuid();
    peer->info->gid = getegid();
    peer->info->peerid = peer->index = pmix_pointer_array_add(&pmix_server_globals.clients, peer);
    PMIX_RETAIN(peer->nptr);
    pmix_list_append(&pmix_globals.nspaces, &peer->nptr->super);
    *tool = name_of(peer);
    *fd = peer->sd;
    on_directives = callback;
    pmix_buffer_t *request = PMIX_NEW(pmix_buffer_t);
    put(peer, request, &(pmix_cmd_t){PMIX_REQ_CMD}, PMIX_COMMAND);
    queue_message(peer, OWN_TAG, request);
    return PMIX_SUCCESS;
}

static bool take_key(pmix_peer_t *peer, pmix_buffer_t *body)
{
    pmix_kval_t key;
    pmix_status_t status;
    PMIX_CONSTRUCT(&key, pmix_kval_t);
    PMIX_BFROPS_UNPACK(status, peer, body, &key, &(int32_t){1}, PMIX_KVAL);
    if (status == PMIX_SUCCESS && key.key && text_equal(key.key, PMIX_LAUNCH_DIRECTIVES) &&
        key.value->type == PMIX_DATA_ARRAY && key.value->data.darray->type == PMIX_INFO)
        on_directives(key.value->data.darray->array, key.value->data.darray->size);
    PMIX_DESTRUCT(&key);
    return status == PMIX_SUCCESS;
}

/* The reply is a namespace and its keys. */
bool calls_take_reply(pmix_peer_t *peer, const pmix_ptl_hdr_t *header, pmix_buffer_t *body)
{
    if (!on_directives || header->tag != OWN_TAG)
        return false;
    char *nspace = NULL;
    pmix_status_t status;
    PMIX_BFROPS_UNPACK(status, peer, body, (void *)&nspace, &(int32_t){1}, PMIX_STRING);
    free(nspace);
    while (status == PMIX_SUCCESS && take_key(peer, body))
        ;
    on_directives = NULL;
    return true;
}

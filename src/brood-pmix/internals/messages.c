/* Sees each message of a client or tool before libpmix does, and replies to some of them. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <src/mca/gds/gds.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/internals/private.h"

static pmix_peer_t *caller;

static bool take(struct peer_request *request, void *value, pmix_data_type_t type, size_t count)
{
    int32_t wanted = (int32_t)count;
    pmix_status_t status = PMIX_SUCCESS;
    if (count)
        PMIX_BFROPS_UNPACK(status, request->peer, &request->body, value, &wanted, type);
    return status == PMIX_SUCCESS;
}

/* Each item takes at least a byte, which bounds what a wrong count can cost. */
static bool take_count(struct peer_request *request, size_t *count)
{
    return take(request, count, PMIX_SIZE, 1) && *count <= request->body.bytes_used;
}

static pmix_proc_t *take_procs(struct peer_request *request, struct arena *arena, size_t *count)
{
    if (!take_count(request, count))
        return NULL;
    pmix_proc_t *procs = ARENA_ARRAY(arena, pmix_proc_t, *count + 1);
    return take(request, procs, PMIX_PROC, *count) ? procs : NULL;
}

/* The caller frees them, also after a failure. */
static bool take_infos(struct peer_request *request, pmix_info_t **infos, size_t *count)
{
    if (!take_count(request, count)) {
        *count = 0;
        return false;
    }
    PMIX_INFO_CREATE(*infos, *count);
    return take(request, *infos, PMIX_INFO, *count);
}

static bool skip_directives(struct peer_request *request)
{
    size_t count;
    pmix_info_t *directives = NULL;
    bool taken = take_infos(request, &directives, &count);
    PMIX_INFO_FREE(directives, count);
    return taken;
}

void request_pass_on(struct peer_request *request)
{
    caller = request->peer;
    request->body.unpack_ptr = request->body.base_ptr;
    if (caller->sd >= 0)
        pmix_server_message_handler(caller, &request->header, &request->body, NULL);
    request_destroy(request);
    /* The head must hear of each collective between jobs. Such a one is never complete before its
     * second local member arrives, unless it has members elsewhere. */
    FOR_EACH_ITEM (collective, &pmix_server_globals.collectives, pmix_server_trkr_t)
        if (collective->hybrid)
            collective->local = false;
}

pmix_proc_t request_sender(const struct peer_request *request)
{
    return name_of(request->peer);
}

const struct get_request *request_as_get(const struct peer_request *request)
{
    return &request->get;
}

/* Packs the request anew from its command to its members. It has been read up to their end. */
static void rewrite_start(struct peer_request *request, pmix_cmd_t command, const char *group,
                          const pmix_proc_t *members, size_t count)
{
    pmix_buffer_t original = request->body;
    PMIX_CONSTRUCT(&request->body, pmix_buffer_t);
    put(request->peer, &request->body, &command, PMIX_COMMAND);
    if (group)
        put(request->peer, &request->body, (const void *)&group, PMIX_STRING);
    put(request->peer, &request->body, &count, PMIX_SIZE);
    put_many(request->peer, &request->body, members, PMIX_PROC, count);
    request->peer->nptr->compat.bfrops->copy_payload(&request->body, &original);
    PMIX_DESTRUCT(&original);
}

/* Open MPI disconnects an intracommunicator by a fence whose sorted list names each member twice,
 * and libpmix would wait for each to arrive twice. */
static size_t drop_repeated_members(pmix_proc_t *members, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || members[i].rank != members[kept - 1].rank ||
            !text_equal(members[i].nspace, members[kept - 1].nspace))
            members[kept++] = members[i];
    return kept;
}

static bool intercept_collective(struct peer_request *request, pmix_cmd_t command,
                                 struct arena *arena)
{
    size_t count;
    pmix_proc_t *members = take_procs(request, arena, &count);
    if (!members)
        return false;
    pmix_proc_t sender = name_of(request->peer);
    pmix_proc_t *meant = intercept->members(&sender, members, count);
    size_t listed = count;
    if (meant) {
        members = meant;
        count = arrlenu(meant);
    }
    count = drop_repeated_members(members, count);
    if (meant || count < listed)
        rewrite_start(request, command, NULL, members, count);
    intercept->collective(request, members, count);
    arrfree(meant);
    return true;
}

/* libpmix tells groups apart only by their names, which MPI lets disjoint groups share, and which
 * two runs of a program do share. So it gets the name behind a digest of the members. */
static char *unique_group_name(struct arena *arena, const char *name, const pmix_proc_t *members,
                               size_t count)
{
    size_t digest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t parts[] = {stbds_hash_string((char *)members[i].nspace, 0), members[i].rank};
        digest += stbds_hash_bytes(parts, sizeof parts, 0);
    }
    return arena_printf(arena, "%zx:%s", digest, name);
}

const char *internals_group_name(const char *upcall_name)
{
    return strchr(upcall_name, ':') + 1;
}

static bool intercept_group(struct peer_request *request, pmix_cmd_t command, struct arena *arena)
{
    /* Each major version of libpmix has other messages for this. */
    if (PMIX_PEER_MAJOR_VERSION(request->peer) != 5) {
        request_reply(request, PMIX_ERR_NOT_SUPPORTED, NULL);
        return true;
    }
    char *name = NULL;
    size_t count;
    pmix_proc_t *members = take(request, (void *)&name, PMIX_STRING, 1) && name
                               ? take_procs(request, arena, &count)
                               : NULL;
    if (members) {
        rewrite_start(request, command, unique_group_name(arena, name, members, count), members,
                      count);
        intercept->collective(request, members, count);
    }
    free(name);
    return members;
}

/* libpmix stores what a member has given as PMIX_GROUP_INFO under the group's context id, and then
 * does not find it. Over UCX and libfabric, Open MPI numbers a session's communicators with that.
 */
static bool reply_with_group_info(struct peer_request *request, const pmix_info_t *context_id)
{
    pmix_info_t pair[2] = {[1] = *context_id};
    pair[1].flags |= PMIX_INFO_QUALIFIER;
    pmix_cb_t search;
    pmix_status_t status;
    PMIX_CONSTRUCT(&search, pmix_cb_t);
    search.proc = &request->get.owner;
    search.key = request->get.key;
    search.scope = PMIX_SCOPE_UNDEF;
    search.info = &pair[1];
    search.ninfo = 1;
    PMIX_GDS_FETCH_KV(status, pmix_globals.mypeer, &search);
    bool found = status == PMIX_SUCCESS && pmix_list_get_size(&search.kvs);
    if (found) {
        PMIX_LOAD_KEY(pair[0].key, search.key);
        pair[0].value = *((pmix_kval_t *)pmix_list_get_first(&search.kvs))->value;
        pmix_data_array_t array = {PMIX_INFO, COUNT_OF(pair), pair};
        request_reply_with_keys(request, &INFO_ARRAY(PMIX_QUALIFIED_VALUE, &array), 1);
    }
    PMIX_DESTRUCT(&search);
    return found;
}

static bool intercept_get(struct peer_request *request)
{
    char *nspace = NULL;
    pmix_rank_t rank;
    pmix_info_t *directives = NULL;
    size_t count = 0;
    bool taken = take(request, &nspace, PMIX_STRING, 1) &&
                 take(request, &rank, PMIX_PROC_RANK, 1) &&
                 take_infos(request, &directives, &count);
    if (taken) {
        PMIX_LOAD_PROCID(&request->get.owner, nspace, rank);
        take(request, &request->get.key, PMIX_STRING, 1); /* it may be missing */
        const pmix_info_t *context_id = info_find(directives, count, PMIX_GROUP_CONTEXT_ID);
        if (!context_id || !request->get.key || !reply_with_group_info(request, context_id))
            intercept->get(request);
    }
    PMIX_INFO_FREE(directives, count);
    free(nspace);
    return taken;
}

static bool intercept_pull(struct peer_request *request, struct arena *arena)
{
    struct pull_request pull;
    pull.sources = take_procs(request, arena, &pull.source_count);
    if (!pull.sources || !skip_directives(request) ||
        !take(request, &pull.channels, PMIX_IOF_CHANNEL, 1) ||
        !take(request, &pull.handler, PMIX_SIZE, 1))
        return false;
    intercept->pull(request, &pull);
    return true;
}

static bool intercept_end_pull(struct peer_request *request)
{
    size_t number;
    if (!skip_directives(request) || !take(request, &number, PMIX_SIZE, 1))
        return false;
    intercept->end_pull(request, number);
    return true;
}

/* libpmix would swallow it. */
static bool intercept_log(struct peer_request *request)
{
    struct log_request log = {.source = name_of(request->peer)};
    time_t timestamp;
    bool taken = take(request, &timestamp, PMIX_TIME, 1) &&
                 take_infos(request, &log.data, &log.data_count) &&
                 take_infos(request, &log.directives, &log.directive_count);
    if (taken)
        intercept->log(request, &log);
    PMIX_INFO_FREE(log.data, log.data_count);
    PMIX_INFO_FREE(log.directives, log.directive_count);
    return taken;
}

/* libpmix tells the caller of success whatever the upcall returns. */
static bool intercept_event(struct peer_request *request)
{
    pmix_status_t code;
    pmix_data_range_t range;
    if (!take(request, &code, PMIX_STATUS, 1) || !take(request, &range, PMIX_DATA_RANGE, 1))
        return false;
    pmix_proc_t source = name_of(request->peer);
    if (code == PMIX_READY_FOR_DEBUG)
        intercept->held(&source);
    if (code == PMIX_READY_FOR_DEBUG && range == PMIX_RANGE_RM)
        request_reply(request, PMIX_SUCCESS, NULL);
    else if (range == PMIX_RANGE_LOCAL)
        request_pass_on(request);
    else
        intercept->event(request, &source, request->body.bytes_used);
    return true;
}

/* False if the request is malformed. */
static bool dispatch(struct peer_request *request, struct arena *arena)
{
    pmix_cmd_t command;
    if (!take(request, &command, PMIX_COMMAND, 1))
        return false;
    switch (command) {
    case PMIX_FENCENB_CMD:
    case PMIX_CONNECTNB_CMD:
    case PMIX_DISCONNECTNB_CMD:
        return intercept_collective(request, command, arena);
    case PMIX_GROUP_CONSTRUCT_CMD:
    case PMIX_GROUP_DESTRUCT_CMD:
        return intercept_group(request, command, arena);
    case PMIX_GETNB_CMD:
        return intercept_get(request);
    case PMIX_IOF_PULL_CMD:
        return intercept_pull(request, arena);
    case PMIX_IOF_DEREG_CMD:
        return intercept_end_pull(request);
    case PMIX_LOG_CMD:
        return intercept_log(request);
    case PMIX_NOTIFY_CMD:
        return intercept_event(request);
    case PMIX_REQ_CMD:
        intercept->init(request);
        return true;
    default:
        request_pass_on(request);
        return true;
    }
}

void messages_take(pmix_peer_t *peer, pmix_ptl_hdr_t *header, pmix_buffer_t *body, void *unused)
{
    if (peer->sd < 0 || calls_take_reply(peer, header, body))
        return;
    /* Some messages get no reply, and a client holds its next one back until they are
     * acknowledged, which the kernel would put off for 40 ms. */
    setsockopt(peer->sd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    caller = peer;
    if (PMIX_PEER_IS_TOOL(peer)) {
        pmix_proc_t name = name_of(peer);
        intercept->tool_message(peer, &name, peer->sd);
    } else {
        use_tidy_packer(peer->nptr);
    }
    struct peer_request *request = NEW(struct peer_request);
    *request = (struct peer_request){peer, *header, *body};
    PMIX_RETAIN(peer);
    PMIX_CONSTRUCT(body, pmix_buffer_t);
    struct arena arena = {0};
    if (!dispatch(request, &arena))
        request_reply(request, PMIX_ERR_UNPACK_FAILURE, NULL);
    arena_clear(&arena);
}

pmix_peer_t *internals_caller(void)
{
    return caller;
}

pmix_proc_t internals_query_sender(const void *query_context)
{
    const pmix_server_caddy_t *request = ((const pmix_query_caddy_t *)query_context)->cbdata;
    return name_of(request->peer);
}

void internals_skip_subscription(void *spawn_context)
{
    pmix_setup_caddy_t *spawn = spawn_context;
    spawn->channels = PMIX_FWD_NO_CHANNELS;
}

bool peer_writes_tags(const pmix_peer_t *peer)
{
    return !PMIX_PEER_IS_LAUNCHER(peer) || PMIX_PEER_MAJOR_VERSION(peer) != 5;
}

bool peer_is_drained(const pmix_peer_t *peer)
{
    return !peer->send_msg;
}

void peer_send_output(pmix_peer_t *peer, size_t handler, const pmix_proc_t *source,
                      pmix_iof_channel_t channel, const struct blob *bytes)
{
    pmix_buffer_t *message = PMIX_NEW(pmix_buffer_t);
    size_t attribute_count = 0;
    put(peer, message, source, PMIX_PROC);
    put(peer, message, &channel, PMIX_IOF_CHANNEL);
    put(peer, message, &handler, PMIX_SIZE);
    put(peer, message, &attribute_count, PMIX_SIZE);
    put(peer, message, &(pmix_byte_object_t){(char *)bytes->data, bytes->length}, PMIX_BYTE_OBJECT);
    queue_message(peer, PMIX_PTL_TAG_IOF, message);
}

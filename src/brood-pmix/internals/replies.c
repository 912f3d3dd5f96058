/* Packs messages for a client or tool, and replies to its requests in libpmix's place. */
#include <src/mca/gds/gds.h>

#include "brood-pmix/internals/private.h"

void put_many(pmix_peer_t *peer, pmix_buffer_t *message, const void *values, pmix_data_type_t type,
              size_t count)
{
    pmix_status_t status;
    PMIX_BFROPS_PACK(status, peer, message, values, (int32_t)count, type);
    if (status != PMIX_SUCCESS)
        die("libpmix cannot pack a message: %s", PMIx_Error_string(status));
}

void put(pmix_peer_t *peer, pmix_buffer_t *message, const void *value, pmix_data_type_t type)
{
    put_many(peer, message, value, type, 1);
}

void put_key(pmix_peer_t *peer, pmix_buffer_t *message, const char *key, const pmix_value_t *value)
{
    put(peer, message, &(pmix_kval_t){.key = (char *)key, .value = (pmix_value_t *)value},
        PMIX_KVAL);
}

void put_nested(pmix_peer_t *peer, pmix_buffer_t *message, const char *key, pmix_buffer_t *inner)
{
    pmix_value_t bytes = {PMIX_BYTE_OBJECT, .data.bo = {inner->base_ptr, inner->bytes_used}};
    if (key)
        put_key(peer, message, key, &bytes);
    else
        put(peer, message, &bytes.data.bo, PMIX_BYTE_OBJECT);
    PMIX_RELEASE(inner);
}

void queue_message(pmix_peer_t *peer, pmix_ptl_tag_t tag, pmix_buffer_t *message)
{
    pmix_status_t status;
    PMIX_SERVER_QUEUE_REPLY(status, peer, tag, message);
    if (status != PMIX_SUCCESS)
        PMIX_RELEASE(message);
}

void peer_release(pmix_peer_t *peer)
{
    PMIX_RELEASE(peer);
}

void request_destroy(struct peer_request *request)
{
    PMIX_DESTRUCT(&request->body);
    peer_release(request->peer);
    free(request->get.key);
    free(request);
}

void request_send_reply(struct peer_request *request, pmix_buffer_t *reply)
{
    queue_message(request->peer, request->header.tag, reply);
    request_destroy(request);
}

void request_reply(struct peer_request *request, pmix_status_t status, const size_t *number)
{
    pmix_buffer_t *reply = PMIX_NEW(pmix_buffer_t);
    put(request->peer, reply, &status, PMIX_STATUS);
    if (number)
        put(request->peer, reply, number, PMIX_SIZE);
    request_send_reply(request, reply);
}

void request_refuse_init(struct peer_request *request)
{
    request_send_reply(request, PMIX_NEW(pmix_buffer_t));
}

/* A new buffer with the owner, as a value of that type, and its keys. */
static pmix_buffer_t *pack_keys(pmix_peer_t *peer, const void *owner, pmix_data_type_t type,
                                const pmix_info_t *infos, size_t count)
{
    pmix_buffer_t *keys = PMIX_NEW(pmix_buffer_t);
    put(peer, keys, owner, type);
    for (size_t i = 0; i < count; i++)
        put_key(peer, keys, infos[i].key, &infos[i].value);
    return keys;
}

void request_reply_with_keys(struct peer_request *request, const pmix_info_t *infos, size_t count)
{
    pmix_peer_t *peer = request->peer;
    pmix_buffer_t *reply = PMIX_NEW(pmix_buffer_t);
    put(peer, reply, &(pmix_status_t){PMIX_SUCCESS}, PMIX_STATUS);
    put_nested(peer, reply, NULL, pack_keys(peer, &request->get.owner, PMIX_PROC, infos, count));
    request_send_reply(request, reply);
}

void request_reply_with_job(struct peer_request *request, const struct rank_table *table)
{
    pmix_peer_t *peer = request->peer;
    /* libpmix keeps the first for the job's next rank. */
    pmix_buffer_t *known = PMIX_NEW(pmix_buffer_t), *reply = PMIX_NEW(pmix_buffer_t);
    pmix_status_t status;
    PMIX_GDS_REGISTER_JOB_INFO(status, peer, known);
    if (status == PMIX_SUCCESS)
        PMIX_BFROPS_COPY_PAYLOAD(status, peer, reply, known);
    PMIX_RELEASE(known);
    pmix_info_t infos[RANK_KEYS];
    for (pmix_rank_t rank = 0; status == PMIX_SUCCESS && rank < table->layout->size; rank++) {
        if (!rank_is_remote(table, rank))
            continue;
        rank_describe(table, rank, infos);
        put_nested(peer, reply, PMIX_PROC_BLOB,
                   pack_keys(peer, &rank, PMIX_PROC_RANK, infos + 1, RANK_KEYS - 1));
    }
    request_send_reply(request, reply);
}

#include "brood-pmix/names.h"

#include <pmix.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/help.h"
#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"

struct lookup {
    pmix_lookup_cbfunc_t done;
    void *context;
    bool waits;
};

/* Text stays text, so that PMI's clients can read it too. */
static bool store_value(struct arena *arena, Name *name, const pmix_info_t *info)
{
    const char *text = info_text(info);
    if (text) {
        name->value = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
        return true;
    }
    pmix_data_buffer_t buffer = {0};
    name->packed = buffer_put(&buffer, &info->value, PMIX_VALUE);
    if (name->packed)
        name->value = (ProtobufCBinaryData){buffer.bytes_used,
                                            arena_copy(arena, buffer.base_ptr, buffer.bytes_used)};
    PMIX_DATA_BUFFER_DESTRUCT(&buffer);
    return name->packed;
}

static bool load_value(const Name *name, pmix_value_t *value)
{
    const char *bytes = name->value.len ? (const char *)name->value.data : "";
    pmix_data_buffer_t buffer = buffer_view(bytes, name->value.len);
    if (name->packed)
        return buffer_take(&buffer, value, PMIX_VALUE);
    *value = (pmix_value_t){.type = PMIX_STRING, .data.string = strndup(bytes, name->value.len)};
    return true;
}

/* All tools count as job 0, so each is given a rank of its own there. Rank 0 has the names that
 * are to outlast their tool. */
static Proc publisher_of(const pmix_proc_t *client)
{
    Proc publisher = proc_from_pmix(client);
    if (!publisher.job)
        publisher.rank = 1 + stbds_hash_string((char *)client->nspace, client->rank) % INT32_MAX;
    return publisher;
}

void names_drop_tool(const pmix_proc_t *tool)
{
    Proc publisher = publisher_of(tool);
    if (!publisher.job)
        endpoint_send(uplink, HEAD, PB(unpublish, .publisher = &publisher, .gone = true), NULL);
}

static pmix_status_t on_publish(const pmix_proc_t *client, const pmix_info_t infos[], size_t count,
                                pmix_op_cbfunc_t done, void *context)
{
    struct arena arena = {0};
    Proc publisher = publisher_of(client);
    const pmix_info_t *given = info_find(infos, count, PMIX_PERSISTENCE);
    pmix_persistence_t persistence = given ? given->value.data.persist : PMIX_PERSIST_APP;
    if (!publisher.job && persistence != PMIX_PERSIST_APP && persistence != PMIX_PERSIST_PROC)
        publisher.rank = 0;
    Publish *publish = PB_NEW(&arena, publish);
    bool stored = true;
    for (size_t i = 0; i < count && stored; i++) {
        if (text_starts_with(infos[i].key, "pmix.")) /* a directive */
            continue;
        Name *name = PB_NEW(&arena, name);
        name->key = (char *)infos[i].key;
        name->publisher = &publisher;
        name->read_once = persistence == PMIX_PERSIST_FIRST_READ;
        stored = store_value(&arena, name, &infos[i]);
        PB_APPEND(&arena, publish, names, name);
    }
    stored = stored && help_check_size(&publisher, "PMIx_Publish", publish, 0);
    if (stored)
        request_and_complete(HEAD, publish, PMIX_ERR_DUPLICATE_KEY, done, context);
    arena_clear(&arena);
    return stored ? PMIX_SUCCESS : PMIX_ERR_PACK_FAILURE;
}

static void report_found(const struct lookup *lookup, const Found *found)
{
    pmix_pdata_t *entries = xcalloc(found->n_names, sizeof *entries);
    pmix_status_t status = PMIX_SUCCESS;
    for (size_t i = 0; i < found->n_names; i++) {
        const Name *name = found->names[i];
        PMIX_LOAD_KEY(entries[i].key, name->key);
        entries[i].proc = name->publisher && name->publisher->job
                              ? proc_to_pmix(name->publisher->job, name->publisher->rank)
                              : proc_of_server();
        if (!load_value(name, &entries[i].value))
            status = PMIX_ERR_UNPACK_FAILURE;
    }
    lookup->done(status, entries, found->n_names, lookup->context);
    for (size_t i = 0; i < found->n_names; i++)
        PMIx_Value_destruct(&entries[i].value);
    free(entries);
}

static void on_looked_up(void *context, struct frame *reply)
{
    struct lookup *lookup = context;
    if (reply->envelope->body_case == ENVELOPE__BODY_FOUND)
        report_found(lookup, reply->envelope->found);
    else
        lookup->done(lookup->waits ? PMIX_ERR_TIMEOUT : PMIX_ERR_NOT_FOUND, NULL, 0,
                     lookup->context);
    free(lookup);
}

static pmix_status_t on_lookup(const pmix_proc_t *client, char **keys, const pmix_info_t infos[],
                               size_t count, pmix_lookup_cbfunc_t done, void *context)
{
    /* The standard makes it the number of keys to wait for, and Open MPI gives a truth value. */
    const pmix_info_t *wait = info_find(infos, count, PMIX_WAIT);
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){done, context,
                              wait && (wait->value.type != PMIX_BOOL || wait->value.data.flag)};
    Proc asker = publisher_of(client);
    uplink_request(HEAD,
                   PB(lookup, .keys = keys, .n_keys = count_strings(keys), .asker = &asker,
                      .wait = lookup->waits,
                      .timeout_s = info_number(info_find(infos, count, PMIX_TIMEOUT))),
                   NULL, on_looked_up, lookup);
    return PMIX_SUCCESS;
}

static pmix_status_t on_unpublish(const pmix_proc_t *client, char **keys, const pmix_info_t infos[],
                                  size_t count, pmix_op_cbfunc_t done, void *context)
{
    Proc publisher = publisher_of(client);
    request_and_complete(
        HEAD, PB(unpublish, .keys = keys, .n_keys = count_strings(keys), .publisher = &publisher),
        PMIX_ERR_NOT_FOUND, done, context);
    return PMIX_SUCCESS;
}

void names_serve(pmix_server_module_t *module)
{
    module->publish = on_publish;
    module->lookup = on_lookup;
    module->unpublish = on_unpublish;
}

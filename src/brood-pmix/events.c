#include "brood-pmix/events.h"

#include <pmix.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/debugger.h"
#include "brood-pmix/help.h"
#include "brood-pmix/internals.h"
#include "brood-pmix/uplink.h"

enum {
    /* For the source, and the attributes that libpmix adds. */
    EVENT_HEADROOM = 4096
};

/* libpmix 6 reads them after the call has returned. */
struct attributes {
    pmix_proc_t source;
    pmix_info_t *infos;
    size_t count;
};

static void release_attributes(void *context)
{
    struct attributes *kept = context;
    PMIX_INFO_FREE(kept->infos, kept->count);
    free(kept);
}

static void raise_event(pmix_status_t code, const pmix_proc_t *source, pmix_data_range_t range,
                        const pmix_info_t *infos, size_t count)
{
    struct attributes *kept = NEW(struct attributes);
    *kept = (struct attributes){.source = *source, .count = count};
    PMIX_INFO_CREATE(kept->infos, count);
    for (size_t i = 0; i < count; i++)
        PMIx_Info_xfer(&kept->infos[i], &infos[i]);
    PMIx_Notify_event(code, &kept->source, range, kept->infos, count, ignore_completion, NULL);
    after_libpmix(release_attributes, kept);
}

/* The server is named as one more receiver because libpmix 4 leaks an event that has reached all of
 * its receivers. */
static void raise_from(pmix_status_t code, const pmix_proc_t *source, const pmix_proc_t *receivers,
                       size_t receiver_count, const pmix_info_t *infos, size_t count)
{
    pmix_proc_t server = proc_of_server(), *names = NULL;
    for (size_t i = 0; i < receiver_count; i++)
        arrput(names, receivers[i]);
    arrput(names, server);
    pmix_data_array_t range = {.type = PMIX_PROC, .size = arrlenu(names), .array = names};
    pmix_info_t *all = NULL;
    arrput(all, INFO_ARRAY(PMIX_EVENT_CUSTOM_RANGE, &range));
    for (size_t i = 0; i < count; i++)
        arrput(all, infos[i]);
    raise_event(code, source, PMIX_RANGE_CUSTOM, all, arrlenu(all));
    arrfree(all);
    arrfree(names);
}

void events_raise_for(pmix_status_t code, const pmix_proc_t *receivers, size_t receiver_count,
                      const pmix_info_t *infos, size_t count)
{
    pmix_proc_t server = proc_of_server();
    raise_from(code, &server, receivers, receiver_count, infos, count);
}

/* Debuggers tell by the source which job has ended. */
void events_raise_job_end(const pmix_proc_t *receiver, uint32_t job, uint32_t status)
{
    pmix_proc_t name = proc_to_pmix(job, EVERY_RANK);
    pmix_info_t infos[] = {
        INFO_BOOL(PMIX_EVENT_NON_DEFAULT, true),
        INFO(PMIX_EVENT_AFFECTED_PROC, PMIX_PROC, proc, &name),
        INFO_TEXT(PMIX_NSPACE, name.nspace),
        INFO(PMIX_JOB_TERM_STATUS, PMIX_STATUS, status, (int)status),
        INFO(PMIX_EXIT_CODE, PMIX_INT, integer, (int)status),
        INFO(PMIX_EVENT_TIMESTAMP, PMIX_TIME, time, time(NULL)),
    };
    raise_from(PMIX_EVENT_JOB_END, &name, receiver, 1, infos, COUNT_OF(infos));
}

/* libpmix has already told the local clients. */
static pmix_status_t on_event(pmix_status_t code, const pmix_proc_t *source,
                              pmix_data_range_t range, pmix_info_t infos[], size_t count,
                              pmix_op_cbfunc_t done, void *context)
{
    if (code == PMIX_DEBUGGER_RELEASE && debugger_take_release(source))
        return PMIX_OPERATION_SUCCEEDED;
    if (text_equal(source->nspace, setup->server_nspace) || range == PMIX_RANGE_RM ||
        range == PMIX_RANGE_LOCAL || range == PMIX_RANGE_PROC_LOCAL)
        return PMIX_OPERATION_SUCCEEDED;
    pmix_data_buffer_t buffer = {0};
    bool packed =
        buffer_put(&buffer, &code, PMIX_STATUS) && buffer_put(&buffer, source, PMIX_PROC) &&
        buffer_put(&buffer, &range, PMIX_DATA_RANGE) && buffer_put(&buffer, &count, PMIX_SIZE);
    for (size_t i = 0; i < count && packed; i++)
        packed = buffer_put(&buffer, &infos[i], PMIX_INFO);
    struct blob *payload = buffer_unload(&buffer);
    if (packed)
        endpoint_send(uplink, HEAD, PB(notify), payload);
    blob_release(payload);
    return packed ? PMIX_OPERATION_SUCCEEDED : PMIX_ERR_PACK_FAILURE;
}

void events_check_size(struct peer_request *request, const pmix_proc_t *source, size_t size)
{
    Proc caller = proc_from_pmix(source);
    if (help_check_size(&caller, "an event", NULL, size + EVENT_HEADROOM))
        request_pass_on(request);
    else
        request_reply(request, PMIX_ERR_OUT_OF_RESOURCE, NULL);
}

void events_serve(pmix_server_module_t *module)
{
    module->notify_event = on_event;
}

void events_take_notify(const struct frame *frame)
{
    const struct blob *payload = frame->message.payload;
    if (!payload)
        return;
    pmix_data_buffer_t buffer = buffer_view(payload->data, payload->length);
    pmix_status_t code;
    pmix_proc_t source;
    pmix_data_range_t range;
    size_t count;
    if (!buffer_take(&buffer, &code, PMIX_STATUS) || !buffer_take(&buffer, &source, PMIX_PROC) ||
        !buffer_take(&buffer, &range, PMIX_DATA_RANGE) || !buffer_take(&buffer, &count, PMIX_SIZE))
        return;
    pmix_info_t *infos;
    PMIX_INFO_CREATE(infos, count);
    bool unpacked = true;
    for (size_t i = 0; i < count && unpacked; i++)
        unpacked = buffer_take(&buffer, &infos[i], PMIX_INFO);
    if (unpacked)
        raise_event(code, &source, range, infos, count);
    PMIX_INFO_FREE(infos, count);
}

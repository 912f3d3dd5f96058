#include "brood-pmix/events.h"

#include <pmix.h>

#include "base/text.h"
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

void events_raise(pmix_status_t code, const pmix_proc_t *source, pmix_data_range_t range,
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

/* libpmix has already told the local clients. */
static pmix_status_t on_event(pmix_status_t code, const pmix_proc_t *source,
                              pmix_data_range_t range, pmix_info_t infos[], size_t count,
                              pmix_op_cbfunc_t done, void *context)
{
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
        events_raise(code, &source, range, infos, count);
    PMIX_INFO_FREE(infos, count);
}

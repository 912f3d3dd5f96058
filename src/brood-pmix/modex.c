#include "brood-pmix/modex.h"

#include "base/containers.h"
#include "brood-pmix/help.h"
#include "brood-pmix/jobs.h"
#include "brood-pmix/uplink.h"

struct fetch {
    LIST_ENTRY(fetch) entry;
    uint32_t job;
    uint64_t tag;
    pmix_modex_cbfunc_t done;
    void *context;
};

static LIST_HEAD(, fetch) fetches;

static void finish(struct fetch *fetch, pmix_status_t status, struct blob *data)
{
    LIST_REMOVE(fetch, entry);
    deliver_data(fetch->done, fetch->context, status, data);
    free(fetch);
}

static void on_fetched(void *context, struct frame *reply)
{
    struct blob *data = reply->message.payload;
    finish(context, blob_length(data) ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, data);
}

static pmix_status_t on_data_wanted(const pmix_proc_t *owner, const pmix_info_t infos[],
                                    size_t info_count, pmix_modex_cbfunc_t done, void *context)
{
    Proc proc = proc_from_pmix(owner);
    uint32_t daemon;
    if (!jobs_find_daemon(&proc, &daemon)) {
        deliver_data(done, context, PMIX_ERR_NOT_FOUND, NULL);
        return PMIX_SUCCESS;
    }
    struct fetch *fetch = NEW(struct fetch);
    *fetch = (struct fetch){.job = proc.job, .done = done, .context = context};
    LIST_INSERT_HEAD(&fetches, fetch, entry);
    fetch->tag = uplink_request((struct address){daemon, PORT_PMIX}, PB(modex, .proc = &proc), NULL,
                                on_fetched, fetch);
    return PMIX_SUCCESS;
}

void modex_serve(pmix_server_module_t *module)
{
    module->direct_modex = on_data_wanted;
}

void modex_fail_job(uint32_t job)
{
    for (struct fetch *fetch = LIST_FIRST(&fetches), *next; fetch; fetch = next) {
        next = LIST_NEXT(fetch, entry);
        if (fetch->job == job) {
            endpoint_cancel(uplink, fetch->tag);
            finish(fetch, PMIX_ERR_NOT_FOUND, NULL);
        }
    }
}

static void reply_with_data(pmix_status_t status, char *data, size_t length, void *context)
{
    struct frame *request = context;
    bool sends = status == PMIX_SUCCESS && length &&
                 help_check_size(request->envelope->modex->proc, "a PMIx_Get from another host",
                                 NULL, length);
    struct blob *payload = sends ? blob_copy(data, length) : NULL;
    reply_with_payload(uplink, request, PB(reply, .status = payload ? 0 : STATUS_FAILURE), payload);
    blob_release(payload);
    frame_release(request);
}

static void ask_libpmix(void *context)
{
    struct frame *request = context;
    const Proc *proc = request->envelope->modex->proc;
    pmix_proc_t owner = proc_to_pmix(proc->job, proc->rank);
    uint32_t daemon;
    if (!jobs_find_daemon(proc, &daemon) ||
        PMIx_server_dmodex_request(&owner, reply_with_data, request) != PMIX_SUCCESS)
        reply_with_data(PMIX_ERR_NOT_FOUND, NULL, 0, request);
}

void modex_provide(struct frame *request)
{
    pmix_proc_t whole = proc_to_pmix(request->envelope->modex->proc->job, EVERY_RANK);
    jobs_need(&whole, 1, ask_libpmix, frame_hold(request));
}

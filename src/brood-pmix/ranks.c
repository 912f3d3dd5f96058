#include "brood-pmix/ranks.h"

#include "base/text.h"
#include "brood-pmix/uplink.h"
#include "brood-pmix/values.h"

enum {
    LONGEST_ABORT_TEXT = 64 << 10
};

/* The node judges a rank's exit by its stage, so the rank waits until the node has replied. */
static pmix_status_t report_stage(const pmix_proc_t *client, Stage stage, pmix_op_cbfunc_t done,
                                  void *context)
{
    Proc proc = proc_from_pmix(client);
    if (!proc.job)
        return PMIX_OPERATION_SUCCEEDED;
    request_and_complete(LOCAL(PORT_NODE), PB(reached, .proc = &proc, .stage = stage), PMIX_SUCCESS,
                         done ? done : ignore_completion, context);
    return PMIX_SUCCESS;
}

static pmix_status_t on_connected(const pmix_proc_t *client, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    return report_stage(client, STAGE__IN_PMIX, done, context);
}

static pmix_status_t on_finalized(const pmix_proc_t *client, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    return report_stage(client, STAGE__FINALIZED, done, context);
}

static pmix_status_t on_abort(const pmix_proc_t *client, void *object, int code, const char *text,
                              pmix_proc_t victims[], size_t victim_count, pmix_op_cbfunc_t done,
                              void *context)
{
    Proc proc = proc_from_pmix(client);
    if (!proc.job)
        return PMIX_ERR_NOT_SUPPORTED;
    bool has_text = text && !text_equal(text, "N/A"); /* Open MPI 4's way to say nothing */
    char *shown = xprintf("%.*s", LONGEST_ABORT_TEXT, has_text ? text : "");
    endpoint_send(uplink, LOCAL(PORT_NODE),
                  PB(rank_failed, .job = proc.job, .rank = proc.rank, .cause = CAUSE__ABORTED,
                     .code = code, .stage = STAGE__IN_PMIX, .text = shown),
                  NULL);
    free(shown);
    return report_stage(client, STAGE__IN_PMIX, done, context);
}

void ranks_serve(pmix_server_module_t *module)
{
    module->client_connected = on_connected;
    module->client_finalized = on_finalized;
    module->abort = on_abort;
}

#include "brood-pmix/spawn.h"

#include <sys/stat.h>

#include "base/work.h"
#include "brood-pmix/colocate.h"
#include "brood-pmix/events.h"
#include "brood-pmix/help.h"
#include "brood-pmix/holds.h"
#include "brood-pmix/jobs.h"
#include "brood-pmix/pulls.h"
#include "brood-pmix/spawn_request.h"
#include "brood-pmix/uplink.h"
#include "model/signals.h"

struct spawn {
    pmix_spawn_cbfunc_t done;
    void *context;
    pmix_proc_t caller;
    Proc parent;
    uint32_t watcher; /* 0 unless a tool asks */
    pmix_proc_t child;

    /* For the thread that reads the request, which may name a host file. */
    struct spawn_request request;
    struct arena arena;
    bool supported;
    JobSpec *spec;
    struct error error;
};

static Context tool_context = CONTEXT__INIT;

static pmix_status_t status_of_failure(uint32_t status)
{
    switch (status) {
    case STATUS_NOT_FOUND:
        return PMIX_ERR_JOB_EXE_NOT_FOUND;
    case STATUS_NOT_EXECUTABLE:
        return PMIX_ERR_JOB_APP_NOT_EXECUTABLE;
    case STATUS_USAGE:
        return PMIX_ERR_JOB_FAILED_TO_MAP;
    default:
        return PMIX_ERR_JOB_FAILED_TO_LAUNCH;
    }
}

static void on_announced(void *context)
{
    struct spawn *spawn = context;
    pulls_announced(spawn->watcher);
    free(spawn);
}

static void announce(void *context)
{
    struct spawn *spawn = context;
    spawn->done(PMIX_SUCCESS, spawn->child.nspace, spawn->context);
    after_libpmix(on_announced, spawn);
}

static void fail(struct spawn *spawn, pmix_status_t status)
{
    pulls_started(spawn->watcher, 0);
    spawn->done(status, NULL, spawn->context);
    free(spawn);
}

static void on_submitted(void *context, struct frame *reply)
{
    struct spawn *spawn = context;
    if (reply_failure(reply)) {
        fail(spawn, status_of_failure(reply_failure(reply)));
        return;
    }
    uint32_t job = reply->envelope->reply->job;
    pulls_started(spawn->watcher, job);
    /* libpmix sends the caller what it knows of the child. */
    spawn->child = proc_to_pmix(job, EVERY_RANK);
    jobs_need(&spawn->child, 1, announce, spawn);
}

static bool submit(struct spawn *spawn)
{
    Submit *request = PB(submit, .spec = spawn->spec, .await_start = true);
    holds_set_debugger(&spawn->arena, spawn->spec->hold, &spawn->caller);
    if (spawn->watcher) {
        spawn->spec->context = arena_copy(&spawn->arena, &tool_context, sizeof tool_context);
        spawn->spec->parent_waits = spawn->spec->notify_parent = false;
        spawn->spec->context->survives_deaths = spawn->spec->context->keep_going =
            spawn_request_is_recoverable(&spawn->request);
        request->watcher = spawn->watcher;
        request->outlives_owner = true;
    } else {
        request->parent = &spawn->parent;
    }
    bool fits = help_check_size(&spawn->parent, "a spawn", request, 0);
    if (fits)
        uplink_request(HEAD, request, NULL, on_submitted, spawn);
    return fits;
}

static void read_request(void *context)
{
    struct spawn *spawn = context;
    spawn->supported = spawn_request_is_supported(&spawn->request, &spawn->error);
    if (spawn->supported)
        spawn->spec = spawn_request_read(&spawn->arena, &spawn->request, &spawn->error);
}

static void on_jobs_known(void *context)
{
    struct spawn *spawn = context;
    if (spawn->spec && !colocate_place(&spawn->arena, &spawn->request, spawn->spec, &spawn->error))
        spawn->spec = NULL;
    if (!spawn->spec)
        help_explain(&spawn->parent, spawn->error.text);
    bool tool_has_left = spawn->watcher && !pulls_has(spawn->watcher);
    bool submitted = spawn->spec && !tool_has_left && submit(spawn);
    arena_clear(&spawn->arena);
    if (!submitted)
        fail(spawn, spawn->supported ? PMIX_ERR_BAD_PARAM : PMIX_ERR_NOT_SUPPORTED);
}

static void on_request_read(void *context)
{
    struct spawn *spawn = context;
    pmix_data_array_t targets = colocate_targets(&spawn->request);
    jobs_need(targets.array, targets.size, on_jobs_known, spawn);
}

static pmix_status_t on_spawn(const pmix_proc_t *caller, const pmix_info_t infos[],
                              size_t info_count, const pmix_app_t apps[], size_t app_count,
                              pmix_spawn_cbfunc_t done, void *context)
{
    internals_skip_subscription(context);
    Proc parent = proc_from_pmix(caller);
    struct tool *owner = parent.job ? NULL : tools_find(internals_caller());
    struct spawn *spawn = NEW(struct spawn);
    *spawn = (struct spawn){.done = done,
                            .context = context,
                            .caller = *caller,
                            .parent = parent,
                            .request = {infos, info_count, apps, app_count, owner != NULL}};
    if (owner)
        spawn->watcher =
            pulls_own(owner, peer_writes_tags(owner->peer) ? (struct tags){0}
                                                           : spawn_request_tags(&spawn->request));
    work_start(read_request, on_request_read, spawn);
    return PMIX_SUCCESS;
}

void spawn_take_child_ended(const ChildEnded *ended)
{
    pmix_proc_t parent = proc_to_pmix(ended->parent->job, ended->parent->rank);
    events_raise_job_end(&parent, ended->job, ended->status);
}

void spawn_serve(pmix_server_module_t *module)
{
    tool_context.env = setup->env;
    tool_context.n_env = setup->n_env;
    tool_context.umask = umask(0);
    umask(tool_context.umask);
    tool_context.grace_ms = DEFAULT_GRACE_MS;
    tool_context.no_fabric = setup->no_fabric;
    module->spawn = on_spawn;
}

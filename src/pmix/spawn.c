#include "pmix/spawn.h"

#include <sys/stat.h>
#include <unistd.h>

#include "model/signals.h"
#include "pmix/jobs.h"
#include "pmix/pulls.h"
#include "pmix/spawn_request.h"
#include "pmix/uplink.h"

struct spawn {
    pmix_spawn_cbfunc_t done;
    void *context;
    uint32_t watcher; /* 0 unless a tool asks */
    pmix_proc_t child;
};

static struct arena tool_context_arena;
static Context *tool_context;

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

static void on_submitted(void *context, struct frame *answer)
{
    struct spawn *spawn = context;
    uint32_t failure = answer_failure(answer);
    uint32_t job = failure ? 0 : answer->envelope->reply->job;
    pulls_started(spawn->watcher, job);
    if (failure) {
        spawn->done(status_of_failure(failure), NULL, spawn->context);
        free(spawn);
        return;
    }
    /* libpmix sends the caller what it knows of the child. */
    spawn->child = proc_to_pmix(job, EVERY_RANK);
    jobs_need(&spawn->child, 1, announce, spawn);
}

static void submit(JobSpec *spec, Proc *parent, struct tool *owner, struct spawn *spawn)
{
    Submit *request = PB(submit, .spec = spec, .await_start = true);
    if (owner) {
        spec->context = tool_context;
        spec->parent_waits = false;
        request->watcher = spawn->watcher = pulls_own(owner);
        request->outlives_owner = true;
    } else {
        request->parent = parent;
    }
    uplink_ask(HEAD, request, NULL, on_submitted, spawn);
}

static pmix_status_t on_spawn(const pmix_proc_t *caller, const pmix_info_t infos[],
                              size_t info_count, const pmix_app_t apps[], size_t app_count,
                              pmix_spawn_cbfunc_t done, void *context)
{
    internals_skip_subscription(context);
    Proc parent = proc_from_pmix(caller);
    struct tool *owner = parent.job ? NULL : tools_find(internals_caller());
    struct spawn_request request = {infos, info_count, apps, app_count, owner != NULL};
    struct arena arena = {0};
    struct error error;
    JobSpec *spec = spawn_request_read(&arena, &request, &error);
    if (spec) {
        struct spawn *spawn = NEW(struct spawn);
        *spawn = (struct spawn){.done = done, .context = context};
        submit(spec, &parent, owner, spawn);
    } else {
        error_report(&error);
        done(PMIX_ERR_BAD_PARAM, NULL, context);
    }
    arena_clear(&arena);
    return PMIX_SUCCESS;
}

void spawn_serve(pmix_server_module_t *module)
{
    struct arena *arena = &tool_context_arena;
    tool_context = PB_NEW(arena, context);
    for (char **variable = environ; *variable; variable++)
        PB_APPEND(arena, tool_context, env, arena_strdup(arena, *variable));
    tool_context->umask = umask(0);
    umask(tool_context->umask);
    tool_context->grace_ms = DEFAULT_GRACE_MS;
    tool_context->no_fabric = setup->no_fabric;
    module->spawn = on_spawn;
}

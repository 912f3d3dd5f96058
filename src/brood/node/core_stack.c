#include "node/core_stack.h"

#include "base/files.h"
#include "base/work.h"
#include "model/stack_groups.h"
#include "node/jobs.h"
#include "node/stack_helper.h"

struct core {
    struct rank *rank;
    int helper;
    struct arena arena;
    char *stack;
};

/* On a thread. */
static void receive(void *context)
{
    struct core *core = context;
    core->stack = stack_helper_receive(&core->arena, core->helper);
}

static void report(void *context)
{
    struct core *core = context;
    struct local_job *job = core->rank->job;
    struct rank_stack row = {job->id, core->rank->number};
    struct blob *payload = blob_copy(&row, sizeof row);
    if (core->stack && !job->node->leaving)
        endpoint_send(job->node->endpoint, HEAD, PB(stacks, .stacks = &core->stack, .n_stacks = 1),
                      payload);
    blob_release(payload);
    job->reads_core = false;
    local_job_check_end(job);
    fd_close(&core->helper);
    arena_clear(&core->arena);
    free(core);
}

void core_stack_report(struct rank *rank)
{
    struct local_job *job = rank->job;
    if (job->has_core)
        return;
    struct core *core = NEW(struct core);
    core->rank = rank;
    core->helper =
        stack_helper_start(arena_printf(&core->arena, "%d", rank->pid), rank->folder, NULL, NULL);
    job->has_core = job->reads_core = true;
    work_start(receive, report, core);
}

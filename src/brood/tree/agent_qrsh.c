/* Grid Engine: a task of the job, which its parallel environment allows with control_slaves. */
#include <stdlib.h>

#include "tree/agent.h"

static void plan_task(struct arena *arena, const struct agent_request *request,
                      struct agent_plan *plan)
{
    agent_add_own(plan, request);
    agent_add(plan, "-inherit");
    agent_add(plan, "-noshell");
    agent_add(plan, request->hosts[0]->allocated->name);
    agent_add_all(plan, request->command);
}

static char *own_folder(struct arena *arena)
{
    const char *root = getenv("SGE_ROOT"), *architecture = getenv("ARC");
    return root && architecture ? arena_printf(arena, "%s/bin/%s", root, architecture) : NULL;
}

const struct agent agent_qrsh = {
    .program = "qrsh",
    .scheduler = "Grid Engine",
    .names = "sge qrsh",
    .plan = plan_task,
    .folder = own_folder,
};

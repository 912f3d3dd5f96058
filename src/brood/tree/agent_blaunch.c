/* LSF: a task of the job. blaunch is called as rsh is, and a shell reads the command. */
#include <stdlib.h>

#include "tree/agent.h"

static void plan_task(struct arena *arena, const struct agent_request *request,
                      struct agent_plan *plan)
{
    agent_add_own(plan, request);
    agent_add(plan, request->hosts[0]->allocated->name);
    agent_add_quoted(arena, plan, request->command);
}

static char *own_folder(struct arena *arena)
{
    return getenv("LSF_BINDIR");
}

const struct agent agent_blaunch = {
    .program = "blaunch",
    .scheduler = "LSF",
    .names = "lsf blaunch",
    .plan = plan_task,
    .folder = own_folder,
};
